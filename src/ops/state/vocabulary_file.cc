#include "ops/state/vocabulary_file.h"

#include <algorithm>
#include <string>
#include <vector>

#include "core/dims.h"
#include "formats/files.h"
#include "ops/strings/elements.h"

namespace weft {
namespace {

struct Line {
  std::string_view text;
  // From 1, blank lines included.
  int64_t number = 0;
};

// Removes the text up to the next `separator` from `rest`, and gives it.
std::string_view take_until(std::string_view& rest, char separator) {
  const std::string_view taken = rest.substr(0, rest.find(separator));
  rest.remove_prefix(std::min(taken.size() + 1, rest.size()));
  return taken;
}

std::vector<Line> lines_of(std::string_view text, const VocabularyFormat& format) {
  text = without_bom(text);
  const char line_end = text.find('\n') == std::string_view::npos ? '\r' : '\n';
  text = text.substr(0, text.find_last_not_of("\r\n") + 1);
  const bool counts_lines = format.key_column == VocabularyFormat::line_number ||
                            format.value_column == VocabularyFormat::line_number;
  std::vector<Line> lines;
  for (int64_t number = 1; !text.empty() && std::ssize(lines) != format.size; ++number) {
    std::string_view line = take_until(text, line_end);
    while (line.ends_with('\r')) line.remove_suffix(1);
    if (!counts_lines && line.find_first_not_of(" \t") == std::string_view::npos) continue;
    require(!line.empty(), "line ", number,
            " is blank, and ids are line numbers: remove it, or put a placeholder word there");
    require(line.find('\r') == std::string_view::npos, "line ", number,
            " has a carriage return inside it");
    lines.push_back({line, number});
  }
  require(!lines.empty(), "has no lines");
  require(std::ssize(lines) >= format.size, "has ", lines.size(), " lines, but vocab_size is ",
          format.size);
  return lines;
}

std::string field_of(Line line, const VocabularyFormat& format, int64_t column) {
  if (column == VocabularyFormat::line_number)
    return std::to_string(line.number - 1 + format.offset);
  if (column == VocabularyFormat::whole_line) return std::string(line.text);
  if (std::ranges::count(line.text, format.delimiter) < column) {
    fail(Code::invalid_argument, "line ", line.number, " has no column ", column,
         "; the delimiter is ", quote({&format.delimiter, 1}));
  }
  for (int64_t skipped = 0; skipped < column; ++skipped) take_until(line.text, format.delimiter);
  return std::string(take_until(line.text, format.delimiter));
}

Tensor column_of(const std::vector<Line>& lines, const VocabularyFormat& format, int64_t column,
                 DType dtype) {
  require(dtype == DType::string || dtype == i32 || dtype == i64 || dtype == f32 || dtype == f64,
          "a text file cannot fill a table of ", dtype);
  Tensor result(dtype, {std::ssize(lines)});
  for (int64_t i = 0; i < std::ssize(lines); ++i) {
    std::string field = field_of(lines[i], format, column);
    if (dtype == DType::string) {
      strings_of(result)[i] = std::move(field);
    } else if (!parse_number(field, result, i)) {
      fail(Code::invalid_argument, "line ", lines[i].number, ": ", excerpt(field),
           " is not a valid ", dtype);
    }
    // TensorFlow adds the offset to columns of this one dtype too.
    if (dtype == i32 && column != VocabularyFormat::line_number)
      result.data<std::int32_t>()[i] += static_cast<std::int32_t>(format.offset);
  }
  return result;
}

}  // namespace

Vocabulary parse_vocabulary(std::string_view text, const VocabularyFormat& format, DType key_dtype,
                            DType value_dtype) {
  const std::vector<Line> lines = lines_of(text, format);
  return {column_of(lines, format, format.key_column, key_dtype),
          column_of(lines, format, format.value_column, value_dtype)};
}

}  // namespace weft
