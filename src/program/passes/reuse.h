#pragma once

#include "program/ir/program.h"

namespace weft {

// An output that a launch may be given in the memory of an input, which then need not be copied.
struct Reuse {
  std::size_t input, output;
  // Whether the input's elements stay as they are, at the start of the output.
  bool only_appends;
};

// The program's memory is planned. No input or output is in two of them.
std::vector<Reuse> find_reuses(const Program& program);

}  // namespace weft
