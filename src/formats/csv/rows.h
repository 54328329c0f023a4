#pragma once

#include <optional>
#include <vector>

#include "formats/byte_stream.h"

namespace weft::csv {

using Fields = std::vector<std::string>;

// Cuts a table into rows and fields, with RFC 4180's quotes and any line ends.
class Rows {
 public:
  Rows(const std::filesystem::path& path, char separator) : stream_(path), separator_(separator) {}

  // The next row that has something in it, or if `keeps_empty_cells`, that is not a blank line.
  // Fields outside quotes lose the spaces around them, and the row loses empty ones at its end.
  std::optional<Fields> next(bool keeps_empty_cells = false);
  // How many fields that row had in the file.
  std::size_t written_fields() const { return written_fields_; }
  // Where that row starts.
  std::int64_t line() const { return line_; }

 private:
  static constexpr int end = -1;

  int peek();
  int take();
  std::string read_field();

  ByteStream stream_;
  char separator_;
  std::string buffer_;
  std::size_t position_ = 0, row_bytes_ = 0, written_fields_ = 0;
  std::int64_t line_ = 0, lines_ended_ = 0;
  bool has_started_ = false;
};

}  // namespace weft::csv
