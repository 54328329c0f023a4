#pragma once

#include "devices/cpu/product/product.h"

namespace weft::cpu {

// A map, and for each operand that is a Gather's table, the operand with its indices, or else -1.
struct GatheringMap {
  Map map;
  std::vector<int> indices;
};

// An instruction of the CPU's own, which `specialize` puts in place of a primitive.
struct Operation : NativeOperation {
  std::function<Kernel(const Site& site, const EpiloguePlan& epilogue)> compile;
  // Then its sums are dense f32, or i32 if it takes casts too, with the columns last.
  bool takes_epilogue = false;
  EpiloguePlan epilogue;
  // What it is, for the passes that join it to others. A window is a depthwise convolution's.
  std::variant<std::monostate, Product, Window, GatheringMap> form;
  bool takes_casts = false;
};

// Null for a primitive.
inline const Operation* operation_of(const Instruction& instruction) {
  const auto* native = std::get_if<Native>(&instruction.primitive);
  return native ? static_cast<const Operation*>(native->operation.get()) : nullptr;
}

// Picks an algorithm for each product and convolution, and makes the packing of their weights and
// the padding of their images instructions of their own, which can be hoisted or shared.
// Unless it `optimizes`, it leaves products as they are, and takes plain sums.
void choose_algorithms(Program& program, bool optimizes);

// Moves the first steps of maps into the epilogues of the operations that they read.
void fuse_epilogues(Program& program);

// Has the maps that do nothing but make a one-hot fill their result, and then mark it.
void fill_one_hots(Program& program);

// Has maps read through the indices of the large gathers that only they use.
void fuse_gathers(Program& program);

// Has scatters compute their large updates a tile at a time, if only they use them.
void fuse_scatters(Program& program);

// Joins the instructions of attention, and those around a depthwise convolution, into operations
// that run a band of rows at a time, so that what passes between them stays in the cache.
void fuse_bands(Program& program, int threads);

}  // namespace weft::cpu
