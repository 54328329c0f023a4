#include "ops/state/vocabulary_file.h"

#include <absl/strings/numbers.h>

#include <algorithm>
#include <string>
#include <vector>

#include "core/dims.h"
#include "formats/files.h"

namespace weft {
namespace {

// Removes the text up to the next `separator` from `rest`, and gives it.
std::string_view take_until(std::string_view& rest, char separator) {
  const std::string_view taken = rest.substr(0, rest.find(separator));
  rest.remove_prefix(std::min(taken.size() + 1, rest.size()));
  return taken;
}

std::vector<std::string_view> lines_of(std::string_view text, int64_t wanted) {
  text = without_bom(text);
  text = text.substr(0, text.find_last_not_of("\r\n") + 1);
  std::vector<std::string_view> lines;
  while (!text.empty() && std::ssize(lines) != wanted) {
    std::string_view line = take_until(text, '\n');
    while (line.ends_with('\r')) line.remove_suffix(1);
    // Skipping it would be a guess, since it shifts the ids of all later lines.
    require(!line.empty(), "line ", lines.size() + 1, " is blank");
    require(line.find('\r') == std::string_view::npos, "line ", lines.size() + 1,
            " has a carriage return inside it; lines must end in LF or CRLF");
    lines.push_back(line);
  }
  require(!lines.empty(), "has no lines");
  require(std::ssize(lines) >= wanted, "has ", lines.size(), " lines, but vocab_size is ", wanted);
  return lines;
}

std::string field_of(std::string_view line, int64_t position, const VocabularyFormat& format,
                     int64_t column) {
  if (column == VocabularyFormat::line_number) return std::to_string(position + format.offset);
  if (column == VocabularyFormat::whole_line) return std::string(line);
  require(std::ranges::count(line, format.delimiter) >= column, "line ", position + 1,
          " has no column ", column);
  for (int64_t skipped = 0; skipped < column; ++skipped) take_until(line, format.delimiter);
  return std::string(take_until(line, format.delimiter));
}

bool parse(const std::string& field, const Tensor& into, int64_t position) {
  switch (into.dtype()) {
    case i32: return absl::SimpleAtoi(field, &into.data<std::int32_t>()[position]);
    case i64: return absl::SimpleAtoi(field, &into.data<int64_t>()[position]);
    case f32: return absl::SimpleAtof(field, &into.data<float>()[position]);
    case f64: return absl::SimpleAtod(field, &into.data<double>()[position]);
    case DType::string: into.data<std::string>()[position] = field; return true;
    default: fail(Code::invalid_argument, "a text file cannot fill a table of ", into.dtype());
  }
}

}  // namespace

Tensor vocabulary_column(std::string_view text, const VocabularyFormat& format, int64_t column,
                         DType dtype) {
  const std::vector<std::string_view> lines = lines_of(text, format.size);
  Tensor result(dtype, {std::ssize(lines)});
  for (int64_t i = 0; i < std::ssize(lines); ++i) {
    const std::string field = field_of(lines[i], i, format, column);
    if (!parse(field, result, i))
      fail(Code::invalid_argument, "line ", i + 1, ": ", quote(field), " is not a valid ", dtype);
    // TensorFlow adds the offset to columns of this one dtype too.
    if (dtype == i32 && column != VocabularyFormat::line_number)
      result.data<std::int32_t>()[i] += static_cast<std::int32_t>(format.offset);
  }
  return result;
}

}  // namespace weft
