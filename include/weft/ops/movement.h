#pragma once

// More ways to reshape, reorder, repeat and pad than <weft/ops/array.h> has.

#include "weft/ops/array.h"
#include "weft/ops/math.h"

#pragma GCC visibility push(default)
namespace weft {

// `x`, of which `shape` is then known. A tensor that does not fit it fails the step.
Value ensure_shape(const Value& x, const Shape& shape, Location where = here());
// The number of elements as the graph runs, as i32.
Value element_count(const Value& x, Location where = here());

// Merges the axes from `first` to `last`, both included.
Value flatten(const Value& x, int first = 0, int last = -1, Location where = here());
// Splits one axis into several. One size may be -1.
Value unflatten(const Value& x, int axis, const Ints& sizes, Location where = here());
// Drops every axis that is known to have size one.
Value squeeze(const Operand& x);
// Each in the shape to which they all broadcast.
Values broadcast_arrays(const Values& all, Location where = here());

// Reverses the order of all axes.
Value transpose(const Operand& x);
Value swap_axes(const Value& x, int first, int second, Location where = here());
Value move_axis(const Value& x, int from, int to, Location where = here());

Value flip(const Value& x, const AxisList& axes, Location where = here());
// Elements that leave at the end come back at the front.
Value roll(const Value& x, const Operand& shift, int axis, Location where = here());
// Quarter turns, from the first of two axes towards the second.
Value rot90(const Value& x, int turns = 1, const AxisList& axes = {0, 1}, Location where = here());
// Each slice along `axis` so many times in a row. `counts` is a scalar, or has one for each slice.
Value repeat(const Value& x, const Operand& counts, int axis, Location where = here());

// The inverse of `stack`. The axis's size must be known.
Values unstack(const Value& x, int axis = 0, Location where = here());
// Into parts of these sizes, of which one may be -1.
Values split_sizes(const Value& x, const Ints& sizes, int axis, Location where = here());

enum class PadMode {
  edge,       // 1 1 | 1 2 3 | 3 3
  reflect,    // 3 2 | 1 2 3 | 2 1
  symmetric,  // 2 1 | 1 2 3 | 3 2
  wrap,       // 2 3 | 1 2 3 | 1 2
};

// For each axis, how many elements to add before and how many after.
using PadWidths = std::vector<std::array<std::int64_t, 2>>;

Value pad(const Value& x, const PadWidths& widths, const Operand& fill, Location where = here());
// The widths may exceed the axis.
Value pad(const Value& x, const PadWidths& widths, PadMode mode, Location where = here());

// Of the last two axes: zeros above, or below, the diagonal that lies `offset` above the main one.
Value tril(const Value& x, const Operand& offset = 0, Location where = here());
Value triu(const Value& x, const Operand& offset = 0, Location where = here());
// That diagonal of the last two axes, and the matrices that have nothing but it.
Value diagonal(const Value& x, int offset = 0, Location where = here());
Value diag_embed(const Value& x, int offset = 0, Location where = here());
// `diag_embed` of a vector, or `diagonal` of a matrix.
Value diag(const Value& x, int offset = 0, Location where = here());

}  // namespace weft
#pragma GCC visibility pop
