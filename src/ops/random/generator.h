#pragma once

#include "graph/op/lowering.h"

namespace weft::random {

// A Philox4x32-10 stream. Each distribution starts at its beginning, and turns its bits into
// numbers as TensorFlow's CPU kernels do.
class Generator {
 public:
  // `key` is one u64, and `counter` two.
  Generator(Prim key, Prim counter) : key_(key), counter_(counter) {}
  // The stream that a stateless op makes of two integers.
  static Generator from_seed(Prim seed);
  // A new stream for each run of a stateful op.
  static Generator for_this_run(const Lowering& op);

  Prim key() const { return key_; }
  Prim counter() const { return counter_; }

  // These give vectors. Narrow floats come as f32.

  // Every value of a 32-bit or 64-bit dtype is as likely.
  Prim integers(DType dtype, int64_t count) const;
  // In [low, high), which are scalars of such a dtype.
  Prim integers(Prim low, Prim high, int64_t count) const;
  // In [0, 1).
  Prim uniform(DType dtype, int64_t count) const;
  Prim normal(DType dtype, int64_t count) const;
  // Normal, less than two from zero.
  Prim truncated_normal(DType dtype, int64_t count) const;
  // The same distribution but not TensorFlow's numbers, in one pass and with no memory to speak of.
  Prim truncated_normal_by_inversion(DType dtype, int64_t count) const;

 private:
  Prim blocks_at(Prim offsets) const;

  Prim key_;
  Prim counter_;
};

// A 128-bit `counter`, the low half first, plus each of the u64 `offsets`: the two halves.
Prims advanced(Prim counter, Prim offsets);

}  // namespace weft::random
