#include "formats/csv/layout.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include <algorithm>

#include "core/dtypes.h"
#include "core/text.h"
#include "formats/csv/numbers.h"

namespace weft::csv {
namespace {

constexpr int max_title_rows = 50, sampled_rows = 1000;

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
    layout.header = best.fields;
  }
}

// From the numbers that can be read in only one way.
void find_decimal_mark(Layout& layout) {
  bool has_point = false, has_comma = false, shows_comma = false;
  Rows rows(layout.path, layout.separator);
  for (int i = 0; i < sampled_rows; ++i) {
    const std::optional<Fields> row = rows.next();
    if (!row) break;
    for (std::size_t k = 0; k < layout.columns.size() && rows.line() > layout.header_line; ++k) {
      if (!holds_numbers(layout.columns[k]) || layout.fields[k] >= row->size()) continue;
      const std::string& text = (*row)[layout.fields[k]];
      // Such a number would tell nothing new.
      if (text.find_first_not_of("0123456789-.") == std::string::npos &&
          std::ranges::count(text, '.') <= int{has_point})
        continue;
      const bool fits_point = plain_number(text, '.').has_value(),
                 fits_comma = plain_number(text, ',').has_value();
      has_point |= fits_point && !fits_comma;
      has_comma |= fits_comma && !fits_point;
      shows_comma |= text.find(',') != std::string::npos;
    }
  }
  if (has_point != has_comma) layout.decimal_mark = has_point ? '.' : ',';
  // Semicolons are the sign of a language that groups digits with points.
  layout.prefers_point = !shows_comma && !has_comma && layout.separator != ';';
}

}  // namespace

bool holds_numbers(const Column& column) {
  return is_float(column.dtype) || is_integer(column.dtype);
}

Layout find_layout(const std::filesystem::path& path, std::vector<Column> columns,
                   const CsvOptions& options) {
  Layout layout{path, std::move(columns), options.missing, 0, options.decimal_mark};
  find_header(layout, options);
  if (!layout.decimal_mark) find_decimal_mark(layout);
  return layout;
}

}  // namespace weft::csv
