// Prints how many milliseconds it takes to read a table of floats without a header. csv_speed.py
// runs it.
//
//   read_csv FILE COLUMNS

#include <weft/sources.h>

#include <cstdio>

#include "timing.h"

using namespace weft;

int main(int argc, char** argv) try {
  if (argc != 3) return std::fputs("usage: read_csv FILE COLUMNS\n", stderr), 2;
  const std::vector<Column> columns(std::stoi(argv[2]), {"x"});
  const auto read_all = [&] {
    const Reader next = csv_source(argv[1], columns, {.has_header = false}).open();
    while (!next().empty()) continue;
  };
  std::printf("%f\n", median_ms(0, read_all));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
