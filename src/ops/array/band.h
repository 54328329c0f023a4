#pragma once

#include "graph/op/inference.h"

namespace weft {

// The diagonals `lower` to `upper` of a batch of matrices, where 0 is the main one and 1 lies above
// it. Packed, they are rows of equal length, the highest first; a lone one has no axis of its own.
class Band {
 public:
  // From an op's "align" attribute, and its input `k_input`. An op without that has the main
  // diagonal.
  Band(const Inference& op, int k_input);

  // The shape of the packed diagonals of `matrices`.
  Shape packed_shape(const Shape& matrices) const;
  // The reverse. `rows` and `columns` are -1 to ask for the least that hold the diagonals.
  Shape matrices_shape(const Shape& packed, int64_t rows, int64_t columns) const;

  // The diagonals of `matrices`, with `fill` beside the short ones.
  Prim pack(Prim matrices, Prim fill) const;
  // `matrices` with those diagonals replaced.
  Prim replace(Prim matrices, Prim packed) const;

 private:
  int64_t count() const { return upper_ - lower_ + 1; }
  // Where each of the `diagonals` starts in its packed row.
  Prim start_of(Prim diagonals, const Shape& matrices, int64_t length) const;

  int64_t lower_ = 0;
  int64_t upper_ = 0;
  bool right_aligns_upper_ = false;
  bool right_aligns_lower_ = false;
};

}  // namespace weft
