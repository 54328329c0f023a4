// What depends on indices or conditions in the data, and so may fail a step.

#include "core/text.h"
#include "program/build/codes.h"
#include "program/build/complex.h"
#include "program/build/layouts.h"

namespace weft {
namespace {

Prim dense_as(Prim x, const Shape& shape) { return reshape(x.builder().dense(x), shape); }

}  // namespace

Prim dense(Prim x) { return x.builder().dense(x); }

Prim gather(Prim x, Prim indices, int axis, int batch_dims) {
  axis = normalize_axis(axis, x.rank());
  if (is_complex(x.dtype())) return from_pairs(gather(pairs_of(x), indices, axis, batch_dims));
  const Dims& dims = x.dims();
  const Shape shape = joined(
      {subrange(dims, 0, axis), subrange(indices.dims(), batch_dims), subrange(dims, axis + 1)});
  if (shape.count() == 0) return full(x.builder(), x.dtype(), shape, 0);
  if (x.count() == 0) {
    check(full(x.builder(), boolean, indices.shape(), 0), "the index {} is not in [0, 0)", indices);
    return full(x.builder(), x.dtype(), shape, 0);
  }
  if (const Prim rows = batch_dims == 0 ? coded_gather(x, indices, axis) : Prim()) return rows;
  if (const AxisOrder order(x); !order.is_row_major() && batch_dims == 0) {
    const Prim list = reshape(indices, {indices.count()});
    return reshape(order.leave(gather(order.enter(x), list, order.enter(axis))), shape);
  }
  const int64_t batch = product(dims, 0, batch_dims), outer = product(dims, batch_dims, axis);
  const int64_t inner = product(dims, axis + 1), count = indices.count() / batch;
  const Prims operands{dense_as(x, {batch, outer, dims[axis], inner}),
                       dense_as(cast(indices, i64), {batch, count})};
  return reshape(x.builder().emit(Gather(), operands, x.dtype(), {batch, outer, count, inner}),
                 shape);
}

Prim scatter(Fn combine, Prim base, Prim indices, Prim updates, Negative negative) {
  if (indices.count() == 0) return base;
  if (is_complex(base.dtype())) {
    require(combine == Fn::second || combine == Fn::add || combine == Fn::sub,
            "complex rows can only be replaced, added or subtracted");
    return from_pairs(scatter(combine, pairs_of(base), indices, pairs_of(updates), negative));
  }
  const int64_t size = base.shape()[0], inner = product(base.dims(), 1);
  indices = dense_as(cast(indices, i64), indices.shape());
  if (base.count() == 0) {
    const Prim is_skipped = negative == Negative::skipped ? indices < 0 : indices < indices;
    check(is_skipped | ((indices >= 0) & (indices < size)),
          cat("the index {} is not in [0, ", size, ')'), indices);
    return base;
  }
  const bool only_moves = combine == Fn::second && base.dtype() == updates.dtype();
  const DType dtype = only_moves ? base.dtype() : arithmetic_dtype(base.dtype());
  updates = broadcast_to(cast(updates, dtype), joined({indices.dims(), subrange(base.dims(), 1)}));
  const Prims operands{dense_as(cast(base, dtype), {size, inner}),
                       reshape(indices, {indices.count()}),
                       dense_as(updates, {indices.count(), inner})};
  const Prim result =
      base.builder().emit(Scatter{combine, negative}, operands, dtype, {size, inner});
  return narrowed(reshape(result, base.shape()), base.dtype());
}

void check(Prim holds, std::string message, Prim witness) {
  ProgramBuilder& program = holds.builder();
  const Shape shape = witness ? broadcast_shapes(holds.shape(), witness.shape()) : holds.shape();
  if (shape.count() == 0) return;
  std::vector<View> operands{
      program.view(program.dense(broadcast_to(cast(holds, boolean), shape)))};
  if (witness) operands.push_back(program.view(program.dense(broadcast_to(witness, shape))));
  program.emit(Check{std::move(message)}, std::move(operands), {});
}

}  // namespace weft
