#pragma once

#include "devices/cpu/epilogue.h"

namespace weft::cpu {

// An instruction of the CPU's own, which `specialize` puts in place of a primitive.
struct Operation : NativeOperation {
  std::function<Kernel(const Site& site, const EpiloguePlan& epilogue)> compile;
  // Then its result is dense f32, with the columns last.
  bool takes_epilogue = false;
  EpiloguePlan epilogue;
};

// Picks an algorithm for each product and convolution, and makes the packing of their weights and
// the padding of their images instructions of their own, which can be hoisted or shared.
void choose_algorithms(Program& program);

// Moves the first steps of maps into the epilogues of the operations that they read.
void fuse_epilogues(Program& program);

}  // namespace weft::cpu
