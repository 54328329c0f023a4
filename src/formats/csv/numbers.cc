#include "formats/csv/numbers.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <re2/re2.h>

#include <algorithm>

namespace weft::csv {

std::optional<std::string> plain_number(std::string text, char mark) {
  const auto is_usual = [&](char c) { return (c >= '0' && c <= '9') || c == mark || c == '-'; };
  if (!std::ranges::all_of(text, is_usual)) {
    const char other[] = {mark == '.' ? ',' : '.', '\0'};
    // The minus sign, no-break spaces and apostrophes.
    absl::StrReplaceAll({{"\u2212", "-"},
                         {"\u00A0", " "},
                         {"\u202F", " "},
                         {"\u2019", " "},
                         {"'", " "},
                         {other, " "}},
                        &text);
    static const RE2 grouped(R"([-+]?[1-9]\d{0,2}( \d{2,3})*( \d{3})([.,]\d*)?)");
    if (text.find(' ') != std::string::npos && !RE2::FullMatch(text, grouped)) return std::nullopt;
    std::erase(text, ' ');
  }
  std::ranges::replace(text, mark, '.');
  if (double ignored = 0; !absl::SimpleAtod(text, &ignored)) return std::nullopt;
  return text;
}

}  // namespace weft::csv
