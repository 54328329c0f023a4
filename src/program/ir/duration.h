#pragma once

#include "program/ir/trace.h"

namespace weft {

// How long one core may take for an instruction, to within a factor of ten.
inline double rough_nanoseconds(const Program& program, const Instruction& instruction) {
  const Work work(program, instruction);
  return 20 + work.flops / 100 + work.bytes / 20;
}

}  // namespace weft
