// Matrix products, convolutions and pooling.

#include <algorithm>

#include "core/text.h"
#include "program/build/builder.h"
#include "program/build/complex.h"
#include "program/build/sparse_products.h"

namespace weft {
namespace {

// Integers of every width share the i64 kernels, whose results wrap to the same bits.
DType contraction_dtype(DType dtype) { return is_float(dtype) ? arithmetic_dtype(dtype) : i64; }

Prim emit_dense(Primitive primitive, Prims operands, const Shape& shape) {
  ProgramBuilder& program = operands[0].builder();
  const DType declared = operands[0].dtype(), dtype = contraction_dtype(declared);
  for (Prim& operand : operands) {
    if (operand.count() == 0) return narrowed(full(program, dtype, shape, 0), declared);
    operand = program.dense(cast(operand, dtype));
  }
  return narrowed(program.emit(std::move(primitive), operands, dtype, shape), declared);
}

Prim as_image(Prim x) {
  x.builder().mark_image(x);
  return x;
}

// Whether the convolution is one matrix product over all positions.
bool is_pointwise(const Window& window, const Shape& input, const Shape& kernel) {
  const Dims ones(window.rank(), 1), zeros(window.rank(), 0);
  return window.size == ones && window.strides == ones && window.pad_before == zeros &&
         window.pad_after == zeros && kernel[-2] == input[-1];
}

Prim as_matrix(Prim x) { return reshape(x, {product(x.dims(), 0, x.rank() - 1), x.shape()[-1]}); }

Prim transposed_matrix(Prim x) { return transpose(as_matrix(x), {1, 0}); }

Prims operands_of(const SparsePrim& matrix) {
  const int64_t rows = matrix.row_starts.count() - 1;
  return {gather(narrow(matrix.row_starts, 0, 0, rows), matrix.rows),
          gather(narrow(matrix.row_starts, 0, 1, rows), matrix.rows), matrix.columns,
          widened(matrix.values)};
}

Prim emit_sparse(const SparsePrim& a, const Prims& b, int64_t columns) {
  ProgramBuilder& program = a.values.builder();
  Prims operands = operands_of(a);
  operands.insert(operands.end(), b.begin(), b.end());
  const DType dtype = operands[3].dtype();
  const Shape shape{a.rows.count(), columns};
  for (Prim& operand : operands) {
    if (operand.count() == 0) return full(program, dtype, shape, 0);
    operand = program.dense(operand);
  }
  const double row_length = double(a.values.count()) / double(a.row_starts.count() - 1);
  return program.emit(SparseMatmul{a.width, row_length}, operands, dtype, shape);
}

}  // namespace

Prim sparse_matmul(const SparsePrim& a, Prim b) {
  return emit_sparse(a, {widened(b)}, b.shape()[1]);
}

Prim sparse_matmul(const SparsePrim& a, const SparsePrim& b) {
  return emit_sparse(a, operands_of(b), b.rows.count());
}

Prim matmul(Prim a, Prim b) {
  if (is_complex(a.dtype())) return complex_matmul(a, b);
  ProgramBuilder& program = a.builder();
  const int64_t m = a.shape()[-2], k = a.shape()[-1], n = b.shape()[-1];
  if (b.shape()[-2] != k)
    fail(Code::internal, "a lowering multiplied ", a.shape(), " by ", b.shape());
  const Dims a_batch = subrange(a.dims(), 0, a.rank() - 2),
             b_batch = subrange(b.dims(), 0, b.rank() - 2);
  const Dims batch = broadcast_shapes(a_batch, b_batch).dims();
  const Shape shape = joined({batch, {m, n}});
  const DType declared = a.dtype(), dtype = contraction_dtype(declared);
  if (k == 0 || shape.count() == 0) return narrowed(full(program, dtype, shape, 0), declared);
  a = cast(a, dtype);
  b = cast(b, dtype);

  const int64_t rows = shape.count() / n;
  // With many columns, one large product repays a copy of rows that lie apart.
  if (product(b_batch) == 1 && (n >= 128 || reshaped(program.view(a), {rows, k}))) {
    const Prims operands{reshape(a, {rows, k}), reshape(b, {k, n})};
    return narrowed(reshape(program.emit(Matmul(), operands, dtype, {rows, n}), shape), declared);
  }
  const Prims operands{broadcast_to(a, joined({batch, {m, k}})),
                       broadcast_to(b, joined({batch, {k, n}}))};
  return narrowed(program.emit(Matmul(), operands, dtype, shape), declared);
}

Prim conv(Prim x, Prim kernel, const Window& window) {
  const Shape shape = window.output_shape(x.shape(), kernel.shape()[-1]);
  if (is_pointwise(window, x.shape(), kernel.shape()))
    return as_image(reshape(matmul(as_matrix(x), as_matrix(kernel)), shape));
  return as_image(emit_dense(Conv{Conv::Gives::output, window}, {x, kernel}, shape));
}

Prim conv_input_grad(Prim dy, Prim kernel, const Shape& input, const Window& window) {
  if (is_pointwise(window, input, kernel.shape()))
    return as_image(reshape(matmul(as_matrix(dy), transposed_matrix(kernel)), input));
  return as_image(emit_dense(Conv{Conv::Gives::input_gradient, window}, {kernel, dy}, input));
}

Prim conv_kernel_grad(Prim x, Prim dy, const Shape& kernel, const Window& window) {
  if (is_pointwise(window, x.shape(), kernel))
    return reshape(matmul(transposed_matrix(x), as_matrix(dy)), kernel);
  return emit_dense(Conv{Conv::Gives::kernel_gradient, window}, {x, dy}, kernel);
}

Prim pool(Pooling pooling, Prim x, const Window& window) {
  const Shape shape = window.output_shape(x.shape(), x.shape()[-1]);
  return as_image(emit_dense(Pool{pooling, window}, {x}, shape));
}

Prim pool_grad(Pooling pooling, Prim x, Prim dy, const Window& window) {
  const Prims operands = pooling == Pooling::max ? Prims{dy, x} : Prims{dy};
  return as_image(emit_dense(Pool{pooling, window, true}, operands, x.shape()));
}

}  // namespace weft
