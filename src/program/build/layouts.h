#pragma once

// How results are laid out in memory. Convolutions and pooling give images with their channels
// innermost, and what is computed from such an image keeps them there, however its axes have been
// transposed since. So the next convolution needs no copy. All else is row-major.

#include <span>

#include "program/build/builder.h"

namespace weft {

// The order in which a result's axes should lie in memory. A function enters it with its operands,
// gives a row-major result there, and leaves it with that.
class AxisOrder {
 public:
  // That of the largest transposed image among `operands`, which have the result's rank.
  explicit AxisOrder(std::span<const Prim> operands);
  explicit AxisOrder(Prim operand) : AxisOrder(std::span(&operand, 1)) {}

  bool is_row_major() const { return order_.empty(); }

  Prim enter(Prim x) const { return is_row_major() ? x : transpose(x, order_); }
  // An entry for each axis, or none.
  Dims enter(const Dims& entries) const;
  int enter(int axis) const;
  Prim leave(Prim x) const;

 private:
  Dims order_;
};

// `x` in a shape that no strides can express. If that merges an image's channels with its pixels,
// as a group norm does, the image stays behind the copy, which may then never be needed.
Prim reshaped_copy(Prim x, const Shape& shape);

// A view of the image behind `x`, with as many of the axes split as that takes. Otherwise empty.
Prim unmerged(Prim x);
// The same for operands that broadcast to `shape`, if all those of its size have an image behind.
Prims unmerged(const Prims& operands, const Shape& shape);
// The axes of `parts` into which these axes of `whole` are split.
Dims split_axes(const Dims& whole, const Dims& axes, const Dims& parts);

}  // namespace weft
