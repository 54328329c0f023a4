// What combines or orders elements along axes.

#include <algorithm>
#include <limits>
#include <utility>

#include "core/dtypes.h"
#include "program/build/complex.h"
#include "program/build/contractions.h"
#include "program/build/layouts.h"

namespace weft {
namespace {

// The axis along which neighbours are closest in memory.
int innermost_axis(const View& view) {
  int found = -1;
  const auto distance = [&](int axis) {
    return view.strides[axis] == 0 ? INT64_MAX : std::abs(view.strides[axis]);
  };
  for (int axis = 0; axis < std::ssize(view.dims); ++axis) {
    if (view.dims[axis] > 1 && (found < 0 || distance(axis) <= distance(found))) found = axis;
  }
  return found;
}

// If the reduced axes end in a short run, as a group norm's do, those before the last kept one.
// Reducing them first reads long runs of memory.
Dims axes_before_short_run(const View& view, const Dims& kept, const Dims& reduced) {
  constexpr int64_t min_long_run = 64;
  if (kept.empty() || !is_dense(view)) return {};
  const int64_t run = product(view.dims, kept.back() + 1);
  Dims outer;
  int64_t count = 1;
  for (const int64_t axis : reduced) {
    if (axis < kept.back()) count *= view.dims[outer.emplace_back(axis)];
  }
  const bool pays =
      view.dims[kept.back()] > 1 && run > 1 && run < min_long_run && count >= min_long_run;
  return pays ? outer : Dims();
}

// The sum of a batch of matrix products, as the gradient of a shared weight is, is one deeper
// product.
Prim sum_as_one_product(Prim x, const Dims& reduced, const Shape& shape) {
  ProgramBuilder& program = x.builder();
  const Instruction* writer = program.recent_writer(x);
  if (!writer || !std::holds_alternative<Matmul>(writer->primitive) ||
      writer->results[0].dtype != x.dtype() || writer->results[0].dims != x.dims() ||
      writer->operands[0].dtype != writer->operands[1].dtype || reduced != first_axes(x.rank() - 2))
    return {};
  const DType dtype = writer->operands[0].dtype;
  const Prim a = move_axis(program.add_view(writer->operands[0], dtype), -2, 0);
  const Prim b = program.add_view(writer->operands[1], dtype);
  const Dims a_dims{a.shape()[0], a.count() / a.shape()[0]}, b_dims{a_dims[1], b.shape()[-1]};
  if (!reshaped(program.view(a), a_dims) || !reshaped(program.view(b), b_dims)) return {};
  return reshape(emit_matmul(reshape(a, a_dims), reshape(b, b_dims), x.dtype()), shape);
}

Tensor extreme_of(DType dtype, bool is_highest) {
  if (is_float(dtype)) {
    constexpr double infinity = std::numeric_limits<double>::infinity();
    return Tensor::scalar(is_highest ? infinity : -infinity).cast(dtype);
  }
  if (is_unsigned(dtype) || dtype == boolean)
    return Tensor::scalar(is_highest ? -1 : 0).cast(dtype);
  const int64_t highest = INT64_MAX >> (64 - 8 * size_of(dtype));
  return Tensor::scalar(is_highest ? highest : -highest - 1).cast(dtype);
}

}  // namespace

Tensor identity_of(Fn combine, DType dtype) {
  if (combine == Fn::min || combine == Fn::max) return extreme_of(dtype, combine == Fn::min);
  return Tensor::scalar(combine == Fn::mul ? 1 : combine == Fn::bit_and ? -1 : 0).cast(dtype);
}

Prim reduce(Fn combine, Prim x, const Dims& axes, bool keep_dims) {
  ProgramBuilder& program = x.builder();
  std::vector<bool> is_reduced(x.rank());
  for (const int64_t axis : axes) is_reduced[normalize_axis(axis, x.rank())] = true;
  Dims kept, reduced, dims;
  for (int axis = 0; axis < x.rank(); ++axis) {
    (is_reduced[axis] ? reduced : kept).push_back(axis);
    if (keep_dims || !is_reduced[axis]) dims.push_back(is_reduced[axis] ? 1 : x.dims()[axis]);
  }
  const Shape shape(dims);
  x = widened(x);
  if (x.count() == 0)
    return broadcast_to(constant(program, identity_of(combine, x.dtype())), shape);
  if (x.count() == shape.count()) return reshape(x, shape);
  if (is_complex(x.dtype())) return reshape(complex_reduce(combine, x, kept, reduced), shape);

  if (const Prim sum = combine == Fn::add ? sum_as_one_product(x, reduced, shape) : Prim())
    return sum;
  if (const Prim parts = unmerged(x))
    return reshape(reduce(combine, parts, split_axes(x.dims(), reduced, parts.dims())), shape);
  if (const AxisOrder order(x); !order.is_row_major()) {
    for (int64_t& axis : reduced) axis = order.enter(int(axis));
    return reshape(order.leave(reduce(combine, order.enter(x), reduced, true)), shape);
  }

  if (const Dims outer = axes_before_short_run(program.view(x), kept, reduced); !outer.empty())
    return reshape(reduce(combine, reduce(combine, x, outer, true), reduced), shape);

  // Either way, a row of the table runs along memory.
  const bool gives_rows = is_reduced[innermost_axis(program.view(x))];
  const DType dtype = arithmetic_dtype(x.dtype());
  const Prim table =
      transpose(cast(x, dtype), gives_rows ? joined({kept, reduced}) : joined({reduced, kept}));
  const int64_t rows = gives_rows ? shape.count() : x.count() / shape.count();
  const Map map{
      .rows = rows,
      .columns = x.count() / rows,
      .steps = {{.dtype = dtype},
                {Map::Action::reduce, gives_rows ? Map::Extent::row : Map::Extent::column, dtype,
                 combine}},
      .stored = {1},
  };
  return narrowed(program.emit(map, {table}, dtype, shape), x.dtype());
}

Prim scan(Fn combine, Prim x, int axis) {
  axis = normalize_axis(axis, x.rank());
  if (x.count() == 0) return widened(x);
  if (is_complex(x.dtype())) return complex_scan(combine, x, axis);
  if (const AxisOrder order(x); !order.is_row_major())
    return order.leave(scan(combine, order.enter(x), order.enter(axis)));
  const DType dtype = arithmetic_dtype(x.dtype());
  const Shape table{product(x.dims(), 0, axis), x.dims()[axis], product(x.dims(), axis + 1)};
  const Prim operand = reshape(dense(cast(x, dtype)), table);
  const Prim result = x.builder().emit(Scan{combine}, {operand}, dtype, table);
  return narrowed(reshape(result, x.shape()), x.dtype());
}

Prim argsort(Prim x, Order order, int64_t count) {
  Dims dims = x.dims();
  if (dims.empty()) fail(Code::internal, "a lowering sorted a scalar");
  const int64_t size = std::exchange(dims.back(), count), rows = product(dims, 0, dims.size() - 1);
  if (count > size) fail(Code::internal, "a lowering sorted ", count, " of ", size, " elements");
  const Prim operand = reshape(dense(cast(x, arithmetic_dtype(x.dtype()))), {rows, size});
  return reshape(x.builder().emit(Sort{order}, {operand}, i64, {rows, count}), dims);
}

}  // namespace weft
