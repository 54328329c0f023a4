#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weft::cli {

// Rows of cells.
using Table = std::vector<std::vector<std::string>>;

// To standard output, with the columns aligned.
void print_table(const Table& table, int indent);

// A name as it is or, if it has characters that a terminal would act on, quoted and escaped.
std::string printable(std::string_view name);

}  // namespace weft::cli
