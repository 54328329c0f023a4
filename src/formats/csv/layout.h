#pragma once

// Finds a table's header and its way of writing numbers.

#include "formats/csv/rows.h"
#include "weft/sources.h"

namespace weft::csv {

struct Layout {
  std::filesystem::path path;
  std::vector<Column> columns;
  std::vector<std::string> missing;
  char separator = 0;
  // Zero if either might be.
  char decimal_mark = 0;
  // Whether, without a mark, a number that has no comma is taken to have a decimal point.
  bool prefers_point = false;
  // The header and its line. Empty and zero if there is none.
  Fields header;
  std::int64_t header_line = 0;
  // The field of each column.
  std::vector<std::size_t> fields;
};

Layout find_layout(const std::filesystem::path& path, std::vector<Column> columns,
                   const CsvOptions& options);

bool holds_numbers(const Column& column);

}  // namespace weft::csv
