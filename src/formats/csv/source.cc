// Finds a table's header and its way of writing numbers, and reads its cells as tensors.

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>

#include <algorithm>
#include <cmath>

#include "core/dtypes.h"
#include "core/tensors.h"
#include "formats/csv/numbers.h"
#include "formats/csv/rows.h"
#include "formats/files.h"
#include "weft/sources.h"

namespace weft::csv {
namespace {

constexpr int max_title_rows = 50, sampled_rows = 1000, rows_at_once = 256;

struct Layout {
  std::filesystem::path path;
  std::vector<Column> columns;
  char separator = 0;
  // Zero if either might be.
  char decimal_mark = 0;
  // The line of the header, and how many fields it has. Zeros if there is none.
  std::int64_t header_line = 0;
  std::size_t width = 0;
  // The field of each column.
  std::vector<std::size_t> fields;
};

// The fields of that name, or failing those, of that name in another case.
std::vector<std::size_t> fields_called(const std::string& name, const Fields& header) {
  std::vector<std::size_t> exact, loose;
  for (std::size_t i = 0; i < header.size(); ++i) {
    if (header[i] == name) exact.push_back(i);
    if (absl::EqualsIgnoreCase(absl::StripAsciiWhitespace(header[i]), name)) loose.push_back(i);
  }
  return exact.empty() ? loose : exact;
}

// The row that is likeliest to be the header, or without one, the first.
struct Candidate {
  std::pair<std::size_t, std::size_t> merit() const { return {found, fields.size()}; }

  char separator = 0;
  std::int64_t line = 0;
  Fields fields;
  std::size_t found = 0;
};

void offer_rows(const Layout& layout, char separator, bool has_header, Candidate& best) {
  Rows rows(layout.path, separator);
  for (int i = 0; i < (has_header ? max_title_rows : 1); ++i) {
    const std::optional<Fields> row = rows.next();
    if (!row) return;
    Candidate candidate{separator, rows.line(), *row};
    for (const Column& column : layout.columns)
      candidate.found += has_header && !fields_called(column.name, *row).empty();
    if (candidate.merit() > best.merit() && (i == 0 || candidate.found > best.found))
      best = candidate;
    if (candidate.found == layout.columns.size()) return;
  }
}

void find_header(Layout& layout, const CsvOptions& options) {
  Candidate best;
  std::optional<Error> first_error;
  // Without a header, a comma beside another separator is likelier a decimal mark.
  for (const char separator : options.separator ? std::string{options.separator} : ";\t|,") {
    if (!options.has_header && best.fields.size() > 1) break;
    try {
      offer_rows(layout, separator, options.has_header, best);
    } catch (const Error& error) {
      first_error = error;
    }
  }
  if (first_error &&
      (best.fields.empty() || (options.has_header && best.found < layout.columns.size())))
    throw *first_error;
  require(!best.fields.empty(), "is empty");
  layout.separator = options.separator || best.fields.size() > 1 ? best.separator : '\t';
  for (const Column& column : layout.columns) {
    if (!options.has_header) {
      layout.fields.push_back(layout.fields.size());
      continue;
    }
    const std::vector<std::size_t> found = fields_called(column.name, best.fields);
    const std::vector<std::string_view> names(best.fields.begin(), best.fields.end());
    require(found.size() < 2, "line ", best.line, ": several columns are called ",
            quote(column.name));
    if (found.empty())
      fail(Code::not_found, "line ", best.line, ": the header has no column ", quote(column.name),
           suggest(column.name, names));
    layout.fields.push_back(found[0]);
    layout.header_line = best.line;
    layout.width = best.fields.size();
  }
}

bool holds_numbers(const Column& column) {
  return is_float(column.dtype) || is_integer(column.dtype);
}

// From the numbers that can be read in only one way.
char find_decimal_mark(const Layout& layout) {
  bool has_point = false, has_comma = false, shows_comma = false;
  Rows rows(layout.path, layout.separator);
  for (int i = 0; i < sampled_rows; ++i) {
    const std::optional<Fields> row = rows.next();
    if (!row) break;
    for (std::size_t k = 0; k < layout.columns.size() && rows.line() > layout.header_line; ++k) {
      if (!holds_numbers(layout.columns[k]) || layout.fields[k] >= row->size()) continue;
      const std::string& text = (*row)[layout.fields[k]];
      const bool fits_point = plain_number(text, '.').has_value(),
                 fits_comma = plain_number(text, ',').has_value();
      has_point |= fits_point && !fits_comma;
      has_comma |= fits_comma && !fits_point;
      shows_comma |= text.find(',') != std::string::npos;
    }
  }
  if (has_point != has_comma) return has_point ? '.' : ',';
  // Semicolons are the sign of a language that groups digits with points.
  return has_comma || shows_comma || layout.separator == ';' ? 0 : '.';
}

std::string number_in(const std::string& text, char mark) {
  const std::optional<std::string> usual = plain_number(text, mark ? mark : '.');
  const std::optional<std::string> other = mark ? usual : plain_number(text, ',');
  require(usual || other, "is not a number",
          mark ? cat(" with the decimal mark '", mark, '\'') : "");
  if (usual && other && *usual != *other)
    fail(Code::invalid_argument, "could be ", *usual, " or ", *other,
         "; set CsvOptions::decimal_mark");
  return usual ? *usual : *other;
}

Tensor parse_cell(const std::string& text, const Column& column, char mark) {
  if (text.empty() && column.fallback) return column.fallback;
  if (column.dtype == DType::string) return Tensor::scalar(text);
  require(!text.empty(), "is empty, and the column has no fallback");
  if (bool truth = false; column.dtype == boolean) {
    require(absl::SimpleAtob(text, &truth), "is neither true nor false");
    return Tensor::scalar(truth);
  }
  const std::string number = number_in(text, mark);
  double real = 0;
  static_cast<void>(absl::SimpleAtod(number, &real));
  if (is_float(column.dtype)) return Tensor::scalar(real).cast(column.dtype);
  if (std::uint64_t large = 0; column.dtype == u64 && absl::SimpleAtoi(number, &large))
    return Tensor::scalar(large);
  std::int64_t integer = 0;
  if (!absl::SimpleAtoi(number, &integer)) {
    require(real == std::floor(real) && std::abs(real) < 0x1p53, "is not a whole number that fits ",
            column.dtype);
    integer = static_cast<std::int64_t>(real);
  }
  const Tensor cell = Tensor::scalar(integer).cast(column.dtype);
  require(cell.cast(i64).item<std::int64_t>() == integer &&
              (integer >= 0 || !is_unsigned(column.dtype)),
          "does not fit ", column.dtype);
  return cell;
}

void store_row(const Layout& layout, Fields row, std::int64_t line, const Tensors& chunk,
               int index) {
  require(layout.width == 0 || row.size() <= layout.width, "line ", line, ": the row has ",
          row.size(), " fields, but the header has ", layout.width);
  for (std::size_t k = 0; k < chunk.size(); ++k) {
    // Spreadsheets may leave empty cells off the end.
    row.resize(std::max(row.size(), layout.fields[k] + 1));
    const std::string& text = row[layout.fields[k]];
    try {
      copy_elements(parse_cell(text, layout.columns[k], layout.decimal_mark), 0, chunk[k], index,
                    1);
    } catch (const Error& error) {
      fail(error.code(), "line ", line, ", column ", quote(layout.columns[k].name), ": ",
           quote(text.substr(0, 80)), ' ', error.message());
    }
  }
}

Tensors read_chunk(const Layout& layout, Rows& rows) {
  Tensors chunk;
  for (const Column& column : layout.columns) chunk.push_back(Tensor(column.dtype, {rows_at_once}));
  int count = 0;
  while (count < rows_at_once) {
    std::optional<Fields> row = rows.next();
    if (!row) break;
    if (rows.line() > layout.header_line)
      store_row(layout, std::move(*row), rows.line(), chunk, count++);
  }
  for (Tensor& column : chunk) column = column.rows(0, count);
  return count > 0 ? chunk : Tensors();
}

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
  const ByteStream readable(file);
  csv::Layout layout{file, columns};
  naming_file(file, [&] {
    csv::find_header(layout, options);
    layout.decimal_mark =
        options.decimal_mark ? options.decimal_mark : csv::find_decimal_mark(layout);
  });
  return {columns, [layout]() -> Reader {
            return [layout, rows = csv::Rows(layout.path, layout.separator)]() mutable {
              return naming_file(layout.path, [&] { return csv::read_chunk(layout, rows); });
            };
          }};
}
