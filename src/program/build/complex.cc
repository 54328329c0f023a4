// How complex numbers are taken apart and put together, and what combines many of them.

#include "program/build/complex.h"

#include <algorithm>

#include "core/dtypes.h"
#include "program/build/builder.h"

namespace weft {
namespace {

DType complex_type_of(DType part) { return part == f64 ? c128 : c64; }

// Every second number of a complex view's memory, from number `part` on.
View interleaved_part(View view, int part) {
  view.dtype = real_type_of(view.dtype);
  view.offset = 2 * view.offset + part;
  for (int64_t& stride : view.strides) stride *= 2;
  return view;
}

// The elements of `source` that `z` views, where z's buffer was made of it. Empty if no view has
// them.
Prim same_elements(Prim source, Prim z) {
  ProgramBuilder& program = z.builder();
  const View &whole = program.view(source), &wanted = program.view(z);
  if (is_dense(wanted) && z.count() == source.count()) {
    const std::optional<View> view = reshaped(whole, wanted.dims);
    return view ? program.add_view(*view, source.dtype()) : Prim();
  }
  const View line = collapsed(whole);
  if (line.dims.size() > 1) return {};
  View view{line.buffer, line.dtype, line.offset + wanted.offset * line.strides[0], wanted.dims,
            wanted.strides};
  for (int64_t& stride : view.strides) stride *= line.strides[0];
  return program.add_view(std::move(view), source.dtype());
}

Prim part_of(Prim z, int part) {
  ProgramBuilder& program = z.builder();
  const DType dtype = real_type_of(z.dtype());
  if (z.count() == 0) return constant(program, Tensor(dtype, z.shape()));
  const Prim source = program.sources_of(z)[part];
  const Prim found = source ? same_elements(source, z) : Prim();
  return found ? found : program.add_view(interleaved_part(program.view(z), part), dtype);
}

// Of the rows, by halves.
Prim product_of_rows(Prim z) {
  for (int64_t rows = z.shape()[0]; rows > 1; rows = z.shape()[0]) {
    const int64_t half = rows / 2;
    const Prim paired = narrow(z, 0, 0, half) * narrow(z, 0, half, half);
    z = rows % 2 == 0 ? paired : concat({paired, narrow(z, 0, rows - 1, 1)}, 0);
  }
  return z;
}

void require_sum_or_product(Fn combine) {
  require(combine == Fn::add || combine == Fn::mul, "complex numbers have no order");
}

}  // namespace

ComplexParts parts_of(Prim x) {
  if (!is_complex(x.dtype())) return {x, full_like(x, 0)};
  return {part_of(x, 0), part_of(x, 1)};
}

Prim from_parts(ComplexParts parts) {
  ProgramBuilder& program = parts.re.builder();
  const DType dtype = complex_type_of(parts.re.dtype());
  const Shape shape = broadcast_shapes(parts.re.shape(), parts.im.shape());
  if (shape.count() == 0) return constant(program, Tensor(dtype, shape));
  const Prim re = broadcast_to(parts.re, shape), im = broadcast_to(parts.im, shape);
  const View whole = program.add_temporary(dtype, shape);
  program.emit(Copy(), {program.view(re), program.view(im)},
               {interleaved_part(whole, 0), interleaved_part(whole, 1)});
  const Prim result = program.add_view(whole, dtype);
  program.note_sources(result, {re, im});
  return result;
}

Prim pairs_of(Prim z) {
  View view = interleaved_part(z.builder().view(z), 0);
  view.dims.push_back(2);
  view.strides.push_back(1);
  return z.builder().add_view(std::move(view), real_type_of(z.dtype()));
}

Prim from_pairs(Prim pairs) {
  return bitcast(pairs, complex_type_of(pairs.dtype()),
                 subrange(pairs.dims(), 0, pairs.rank() - 1));
}

Prim conjugate(Prim x) {
  if (!is_complex(x.dtype())) return x;
  const auto [re, im] = parts_of(x);
  return from_parts({re, -im});
}

Prim squared_magnitude(Prim x) {
  if (!is_complex(x.dtype())) return x * x;
  const auto [re, im] = parts_of(x);
  return re * re + im * im;
}

Prim complex_cast(Prim x, DType dtype) {
  const auto [re, im] = parts_of(x);
  if (!is_complex(dtype)) return cast(re, dtype);
  return from_parts({cast(re, real_type_of(dtype)), cast(im, real_type_of(dtype))});
}

Prim complex_reduce(Fn combine, Prim z, const Dims& kept, const Dims& reduced) {
  require_sum_or_product(combine);
  if (combine == Fn::add) {
    const auto [re, im] = parts_of(z);
    return from_parts({reduce(Fn::add, re, reduced), reduce(Fn::add, im, reduced)});
  }
  z = transpose(z, joined({reduced, kept}));
  return product_of_rows(
      reshape(z, {product(z.dims(), 0, reduced.size()), product(z.dims(), reduced.size())}));
}

Prim complex_scan(Fn combine, Prim z, int axis) {
  require_sum_or_product(combine);
  if (combine == Fn::add) return from_pairs(scan(Fn::add, pairs_of(z), axis));
  // After each round, an element is the product of twice as many.
  const int64_t size = z.shape()[axis];
  for (int64_t span = 1; span < size; span *= 2) {
    const Prim later = narrow(z, axis, 0, size - span) * narrow(z, axis, span, size - span);
    z = concat({narrow(z, axis, 0, span), later}, axis);
  }
  return z;
}

Prim complex_matmul(Prim a, Prim b) {
  // Each part is read twice, and a product wants one of its axes to run along memory.
  const auto compact_parts = [](Prim z) -> ComplexParts {
    const auto [re, im] = parts_of(z);
    const Axes& strides = z.builder().view(z).strides;
    if (strides.end()[-2] != 1) return {dense(re), dense(im)};
    const auto by_columns = [](Prim x) { return move_axis(dense(move_axis(x, -1, -2)), -1, -2); };
    return {by_columns(re), by_columns(im)};
  };
  const ComplexParts x = compact_parts(a), y = compact_parts(b);
  return from_parts(
      {matmul(x.re, y.re) - matmul(x.im, y.im), matmul(x.re, y.im) + matmul(x.im, y.re)});
}

}  // namespace weft
