// Reads a table's cells as tensors.

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>

#include "core/dtypes.h"
#include "core/read_number.h"
#include "core/tensors.h"
#include "formats/csv/layout.h"
#include "formats/csv/numbers.h"
#include "formats/files.h"

namespace weft::csv {
namespace {

constexpr int rows_at_once = 256;

std::string number_in(const std::string& text, const Layout& layout) {
  char mark = layout.decimal_mark;
  if (!mark && layout.prefers_point && !absl::StrContains(text, ',')) mark = '.';
  const std::optional<std::string> usual = plain_number(text, mark ? mark : '.');
  const std::optional<std::string> other = mark ? usual : plain_number(text, ',');
  require(usual || other, "is not a number",
          mark ? cat(" with the decimal mark '", mark, '\'') : "");
  if (usual && other && *usual != *other)
    fail(Code::invalid_argument, "could be ", *usual, " or ", *other,
         "; set CsvOptions::decimal_mark");
  return usual ? *usual : *other;
}

bool is_utf8(const std::string& text) {
  static const RE2 anything("(?s).*");
  return std::ranges::all_of(text, absl::ascii_isascii) || RE2::FullMatch(text, anything);
}

// One column's part of a chunk.
class Cells {
 public:
  Cells(const Column& column, const Layout& layout)
      : tensor(column.dtype, {rows_at_once}), column_(column), layout_(layout) {
    if (!holds_numbers(column)) return;
    const DType wide = is_float(column.dtype) ? f64 : i64;
    narrow_ = converter(wide, column.dtype);
    widen_ = converter(column.dtype, wide);
  }

  // Gives the cell's number, or 0.
  double store(const std::string& text, int index) const {
    const bool is_missing = text.empty() || std::ranges::count(layout_.missing, text) > 0 ||
                            (narrow_ && absl::EqualsIgnoreCase(text, "nan"));
    if (is_missing && column_.fallback) {
      copy_elements(column_.fallback, 0, tensor, index, 1);
    } else if (column_.dtype == DType::string) {
      require(is_utf8(text), "is not UTF-8; save the file as that");
      tensor.data<std::string>()[index] = text;
    } else {
      require(!is_missing, "is ", text.empty() ? "empty" : "missing",
              ", and the column has no fallback");
      if (narrow_) return store_number(text, start_ + index * bytes_);
      require(absl::SimpleAtob(text, &tensor.data<bool>()[index]), "is neither true nor false");
    }
    return 0;
  }

  const Tensor tensor;

 private:
  double store_number(const std::string& text, std::byte* cell) const {
    const char mark = layout_.decimal_mark;
    double real = 0;
    const bool is_usual = (mark ? mark == '.' : layout_.prefers_point) && read_whole(text, real);
    const std::string rewritten = is_usual ? "" : number_in(text, layout_);
    const std::string& number = is_usual ? text : rewritten;
    if (!is_usual) static_cast<void>(absl::SimpleAtod(number, &real));
    is_float(column_.dtype) ? store_real(number, real, cell) : store_integer(number, real, cell);
    return real;
  }

  void store_real(const std::string& number, double real, std::byte* cell) const {
    double held = 0;
    narrow_(&real, cell, 1);
    widen_(cell, &held, 1);
    require(std::isfinite(held) || number.find_first_of("iI") != std::string::npos, "does not fit ",
            column_.dtype);
  }

  void store_integer(const std::string& number, double real, std::byte* cell) const {
    if (std::uint64_t large = 0; column_.dtype == u64 && absl::SimpleAtoi(number, &large))
      return narrow_(&large, cell, 1);
    std::int64_t integer = 0, held = 0;
    if (!absl::SimpleAtoi(number, &integer)) {
      require(real == std::floor(real) && std::abs(real) < 0x1p53,
              "is not a whole number that fits ", column_.dtype);
      integer = static_cast<std::int64_t>(real);
    }
    narrow_(&integer, cell, 1);
    widen_(cell, &held, 1);
    require(held == integer && (integer >= 0 || !is_unsigned(column_.dtype)), "does not fit ",
            column_.dtype);
  }

  const Column& column_;
  const Layout& layout_;
  std::byte* const start_ = tensor.bytes().data();
  const std::size_t bytes_ = size_of(column_.dtype);
  // Null unless it holds numbers.
  Converter narrow_ = nullptr, widen_ = nullptr;
};

bool is_called_total(const std::string& text) {
  static const RE2 label(R"((?i)(grand )?totals?:?|sum:?)");
  return RE2::FullMatch(text, label);
}

class TableReader {
 public:
  explicit TableReader(Layout layout)
      : layout_(std::move(layout)),
        rows_(layout_.path, layout_.separator),
        sums_(layout_.columns.size()) {}

  Tensors operator()() {
    return naming_file(layout_.path, [&] { return read_chunk(); });
  }

 private:
  Tensors read_chunk() {
    std::vector<Cells> chunk;
    for (const Column& column : layout_.columns) chunk.emplace_back(column, layout_);
    // A row of empty cells that could not be an example only sets others apart.
    const bool may_all_be_missing = std::ranges::all_of(
        layout_.columns, [](const Column& column) { return bool(column.fallback); });
    int count = 0;
    while (count < rows_at_once) {
      std::optional<Fields> row = rows_.next(may_all_be_missing);
      if (!row) break;
      if (rows_.line() > layout_.header_line && !is_header(*row))
        store_row(std::move(*row), chunk, count++);
    }
    Tensors columns;
    for (const Cells& cells : chunk) columns.push_back(cells.tensor.rows(0, count));
    return count > 0 ? columns : Tensors();
  }

  // Files that were joined have it again. In a single column of texts, it may well be an example.
  bool is_header(const Fields& row) const {
    const Fields& header = layout_.header;
    if (header.size() == 1 && layout_.columns[0].dtype == DType::string) return false;
    return !header.empty() && row.size() == header.size() &&
           std::equal(row.begin() + 1, row.end(), header.begin() + 1) &&
           without_bom(row[0]) == header[0];
  }

  void store_row(Fields row, const std::vector<Cells>& chunk, int index) {
    const std::size_t width = layout_.header.size();
    const std::size_t least = width > 0 ? width : layout_.columns.size();
    const bool is_short = rows_.written_fields() < least;
    require(!is_short && (width == 0 || row.size() <= width), "line ", rows_.line(),
            ": the row has ", is_short ? rows_.written_fields() : row.size(), " fields, but ",
            width > 0 ? "the header has " : "there are columns for ", least);
    row.resize(std::max(row.size(), least));
    for (std::size_t k = 0; k < chunk.size(); ++k) {
      const std::string& text = row[layout_.fields[k]];
      const double above = sums_[k];
      try {
        sums_[k] += chunk[k].store(text, index);
        // A total is rounded as it is shown.
        const bool is_sum = std::abs(sums_[k] - 2 * above) < 1e-3 * std::abs(above);
        require(!is_sum || std::ranges::none_of(row, is_called_total),
                "is the total of the rows above; delete the row");
      } catch (const Error& error) {
        fail(error.code(), "line ", rows_.line(), ", column ", quote(layout_.columns[k].name), ": ",
             quote(text.substr(0, 80)), ' ', error.message());
      }
    }
  }

  Layout layout_;
  Rows rows_;
  // Of each column's numbers so far.
  std::vector<double> sums_;
};

}  // namespace
}  // namespace weft::csv

weft::Source weft::csv_source(const std::filesystem::path& file, std::vector<Column> columns,
                              CsvOptions options) {
  require(!columns.empty(), "name at least one column to read");
  require(!options.decimal_mark || options.decimal_mark == '.' || options.decimal_mark == ',',
          "the decimal mark must be '.' or ','");
  for (Column& column : columns) {
    require(column.shape == Shape() && (is_plain(column.dtype) || column.dtype == DType::string) &&
                (!column.fallback || column.fallback.count() == 1),
            "the column ", quote(column.name), " must be one number, bool or string");
    if (column.fallback && column.fallback.dtype() != column.dtype)
      column.fallback = column.fallback.cast(column.dtype);
  }
  require_rereadable(file);
  const ByteStream readable(file);
  const csv::Layout layout =
      naming_file(file, [&] { return csv::find_layout(file, columns, options); });
  return {columns, [layout]() -> Reader { return csv::TableReader(layout); }};
}
