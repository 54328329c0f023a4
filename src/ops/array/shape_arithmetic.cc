#include "ops/array/shape_arithmetic.h"

#include "core/tensors.h"
#include "graph/autodiff/row_gradients.h"
#include "graph/build/builder.h"
#include "weft/ops/math.h"

namespace weft {
namespace {

// The product of `sizes[first:last]`.
Value product_between(const Value& sizes, const Value& first, const Value& last) {
  return prod(slice(sizes, reshape(first, {1}), reshape(last - first, {1})), {.axes = Dims{0}});
}

bool is_first_axis(const Value& axis, int rank) {
  const Tensor* value = constant_value(GraphAccess::output(axis));
  return value && (to_ints(*value) == Dims{0} || (rank > 0 && to_ints(*value) == Dims{-rank}));
}

}  // namespace

Value shape_as(const Value& x, DType dtype) { return call("Shape", {x}, {{"out_type", dtype}}); }

Value rank_of(const Value& x) { return call("Rank", {x}); }

Value count_of(const Value& x) { return call("Size", {x}); }

Value positions_of(const Value& x) { return reshape(range(0, count_of(x)), shape_of(x)); }

Value scalar_like(const Value& x, int value) {
  return Operand(value, {}).resolve(x.graph(), x.dtype());
}

Value indices_as(const Value& indices, DType dtype) {
  return indices.dtype() == dtype ? indices : cast(indices, dtype);
}

Value wide_indices(const Value& indices) {
  return indices_as(indices, indices.dtype() == i64 ? i64 : i32);
}

Value element_at(const Value& vector, const Value& index) {
  const Value begin = reshape(index, {1});
  return call("StridedSlice", {vector, begin, begin + 1, ones_like(begin)},
              {{"shrink_axis_mask", 1}});
}

Value column(const Value& matrix, int index) {
  return reshape(slice(matrix, {0, index}, {-1, 1}), {-1});
}

Value concat_along(const Values& parts, const Value& axis) {
  if (parts.size() == 1) return parts[0];
  Values inputs = parts;
  inputs.push_back(axis);
  return call("ConcatV2", inputs);
}

Values all_output_gradients(const Backward& op) {
  Values gradients;
  for (int i = 0; i < op.output_count(); ++i) gradients.push_back(op.dy(i));
  return gradients;
}

Value sum_into_rows(const Value& dy, const Value& positions, const Value& x) {
  return call("UnsortedSegmentSum", {dy, wide_indices(positions), size_of(x, 0)});
}

Value gather_gradient(const Value& dy, const Value& params, const Value& indices, const Value& axis,
                      int64_t batch_dims) {
  if (batch_dims == 0 && is_first_axis(axis, params.shape().rank())) {
    return row_gradient({wide_indices(indices), dy}, params);
  }
  // With params seen as [batch, outer, size, inner], and indices as [batch, picks], each pick
  // adds to one of the rows of length `inner`.
  const Value rank = rank_of(params);
  const Value zero = scalar_like(rank, 0);
  const Value picked = (indices_as(reshape(axis, Dims{}), i32) + rank) % rank;
  const Value batched = (batch_dims < 0 ? rank_of(indices) : zero) + batch_dims;
  const Value sizes = shape_as(params, i64);
  const Value one = scalar_like(sizes, 1);
  const Value batch = product_between(sizes, zero, batched);
  const Value outer = product_between(sizes, batched, picked);
  const Value size = gather(sizes, picked);
  const Value inner = product_between(sizes, picked + 1, rank);
  const Value picks = product_between(shape_as(indices, i64), batched, rank_of(indices));

  const Value starts = reshape(range(0, batch * outer) * size, stack({batch, outer, one}));
  const Value rows = starts + reshape(indices_as(indices, i64), stack({batch, one, picks}));
  const Value updates = reshape(dy, stack({batch, outer, picks, inner}));
  return reshape(call("UnsortedSegmentSum", {updates, rows, batch * outer * size}), sizes);
}

}  // namespace weft
