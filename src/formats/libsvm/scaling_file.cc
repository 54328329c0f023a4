// Perhaps "y" and the labels' new and old ranges. Then "x", the new range, and each feature's old
// one.

#include "formats/libsvm/text.h"

namespace weft::svm {
namespace {

Scaling::Range take_range(Lines& lines) {
  const Scaling::Range range{lines.number(), lines.number()};
  lines.require_end();
  if (range.low > range.high) lines.refuse("a range must not fall");
  return range;
}

Scaling parse_scaling(Lines& lines) {
  const auto next = [&]() -> Lines& {
    require(lines.next(), "ends too soon for a file of ranges");
    return lines;
  };
  Scaling scaling;
  std::string section(next().word());
  if (section == "y") {
    const Scaling::Range to = take_range(next());
    scaling.labels = {take_range(next()), to};
    section = next().word();
  }
  if (section != "x") lines.refuse("\"x\" should start the features' ranges");
  scaling.to = take_range(next());
  while (lines.next()) {
    const auto index = static_cast<std::int32_t>(lines.integer(0, INT32_MAX));
    if (!scaling.features.emplace(index, take_range(lines)).second)
      lines.refuse("feature ", index, " has a range already");
  }
  return scaling;
}

void append_range(std::string& text, Scaling::Range range) {
  append_number(text, range.low);
  append_number(text += ' ', range.high);
  text += '\n';
}

}  // namespace

Scaling read_scaling(const std::filesystem::path& path) {
  Lines lines(path);
  return naming_file(path, [&] { return parse_scaling(lines); });
}

void write_scaling(const Scaling& scaling, const std::filesystem::path& path) {
  std::string text;
  if (scaling.labels) {
    append_range(text += "y\n", scaling.labels->second);
    append_range(text, scaling.labels->first);
  }
  append_range(text += "x\n", scaling.to);
  for (const auto& [index, range] : scaling.features) append_range(text += cat(index, ' '), range);
  replace_file(path, text);
}

}  // namespace weft::svm
