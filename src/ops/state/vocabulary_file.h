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

  std::int64_t key_column = whole_line;
  std::int64_t value_column = line_number;
  // How many lines to read, or -1 for all.
  std::int64_t size = -1;
  char delimiter = '\t';
  // The number of the first line.
  std::int64_t offset = 0;
};

struct Vocabulary {
  Tensor keys;
  Tensor values;
};

// Lines end in LF, CRLF or CR. Blank ones are skipped, but for those that would shift the line
// numbers that the table is to hold: they are errors, since either reading could be meant.
Vocabulary parse_vocabulary(std::string_view text, const VocabularyFormat& format, DType key_dtype,
                            DType value_dtype);

}  // namespace weft
