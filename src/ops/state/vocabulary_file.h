#pragma once

// Text files with one entry of a lookup table on each line.

#include <cstdint>
#include <string_view>

#include "weft/tensor.h"

namespace weft {

struct VocabularyFormat {
  // In place of a column's index.
  static constexpr std::int64_t line_number = -1;
  static constexpr std::int64_t whole_line = -2;

  // How many lines to read, or -1 for all.
  std::int64_t size = -1;
  char delimiter = '\t';
  // The number of the first line.
  std::int64_t offset = 0;
};

// One column of every line, as a vector. Lines may end in CRLF, and blank ones at the end are
// ignored. Errors name the line.
Tensor vocabulary_column(std::string_view text, const VocabularyFormat& format, std::int64_t column,
                         DType dtype);

}  // namespace weft
