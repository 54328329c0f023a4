#pragma once

// Numbers as spreadsheets show them, such as "1,234.5" and "1.234,5".

#include <optional>
#include <string>

namespace weft::csv {

// In C's spelling, if `text` is a number whose decimal mark would be `mark`.
std::optional<std::string> plain_number(std::string text, char mark);

}  // namespace weft::csv
