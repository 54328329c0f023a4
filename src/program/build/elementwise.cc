// Sources, and functions of single elements.

#include <algorithm>

#include "core/dtypes.h"
#include "program/build/complex.h"
#include "program/build/derivations.h"
#include "program/build/layouts.h"

namespace weft {
namespace {

Prim literal(ProgramBuilder& program, DType dtype, const Term& value) {
  if (dtype == DType::string)
    return program.add_view(program.view(literal(program, i64, 0)), dtype);
  const Tensor exact = value.is_real ? Tensor::scalar(value.real) : Tensor::scalar(value.integer);
  return program.add_constant(exact.cast(dtype));
}

Prim as_prim(ProgramBuilder& program, DType dtype, const Term& value) {
  return value.prim ? cast(value.prim, dtype) : literal(program, dtype, value);
}

DType common_dtype(const Term& x, const Term& y) {
  if (!x.prim || !y.prim) return (x.prim ? x.prim : y.prim).dtype();
  const DType a = x.prim.dtype(), b = y.prim.dtype();
  if (a == b) return a;
  if (arithmetic_dtype(a) == f32 && arithmetic_dtype(b) == f32) return f32;
  fail(Code::internal, "a lowering mixed ", a, " and ", b);
}

// Computes once what every operand repeats.
Prim apply(Fn fn, Prims operands, DType dtype) {
  const auto joint_shape = [&] {
    Shape joint = operands[0].shape();
    for (const Prim operand : operands) {
      if (operand.shape() != joint) joint = broadcast_shapes(joint, operand.shape());
    }
    return joint;
  };
  const Shape whole = joint_shape();
  if (Prims split = unmerged(operands, whole); !split.empty())
    return reshape(apply(fn, std::move(split), dtype), whole);
  for (Prim& operand : operands) operand = unrepeated(operand);
  const Shape part = joint_shape();
  for (Prim& operand : operands) operand = broadcast_to(operand, part);
  const AxisOrder order(operands);
  for (Prim& operand : operands) operand = order.enter(operand);
  return broadcast_to(order.leave(operands[0].builder().apply(fn, operands, dtype)), whole);
}

// x - a - b as x - (a + b), if those are smaller than x: a product's epilogue takes one such term.
Prim joined_difference(Prim difference, Prim b) {
  const auto is_small = [&](Prim term) { return unrepeated(term).count() < difference.count(); };
  const Prims terms = is_small(b) ? operands_behind(difference, Fn::sub) : Prims();
  if (terms.empty() || !is_small(terms[1])) return {};
  const Prim both = terms[1] + b;
  return is_small(both) ? terms[0] - both : Prim();
}

}  // namespace

DType arithmetic_dtype(DType dtype) {
  switch (dtype) {
    case f16:
    case bf16: return f32;
    case i8:
    case i16:
    case u8:
    case u16: return i32;
    case u32: return u64;
    default: require(is_plain(dtype), "cannot do arithmetic on ", dtype); return dtype;
  }
}

Prim narrowed(Prim result, DType dtype) { return is_float(dtype) ? result : cast(result, dtype); }

Prim constant(ProgramBuilder& program, const Tensor& value) { return program.add_constant(value); }

Prim full(ProgramBuilder& program, DType dtype, const Shape& shape, Term value) {
  return broadcast_to(as_prim(program, dtype, value), shape);
}

Prim full_like(Prim x, Term value) { return full(x.builder(), x.dtype(), x.shape(), value); }

Prim iota(ProgramBuilder& program, DType dtype, const Shape& shape, int axis) {
  if (shape.count() == 0 || shape.rank() == 0) return full(program, dtype, shape, 0);
  Dims dims(shape.rank(), 1);
  dims[normalize_axis(axis, shape.rank())] = shape[axis];
  return broadcast_to(cast(program.emit(Iota(), {}, i64, dims), dtype), shape);
}

Prim random_bits(Prim key, Prim counter, int64_t count) {
  ProgramBuilder& program = key.builder();
  return program.emit(RandomBits(), {cast(key, u64), program.dense(cast(counter, u64))}, u32,
                      {count});
}

Prim cast(Prim x, DType dtype) {
  if (x.dtype() == dtype) return x;
  require(is_bytes(x.dtype()) && is_bytes(dtype), "cannot cast ", x.dtype(), " to ", dtype);
  if (is_complex(x.dtype()) || is_complex(dtype)) return complex_cast(x, dtype);
  // An f64 holds every i32, which is why graphs convolve integers as those.
  const Prims source = x.dtype() == f64 && dtype == i32 ? operands_behind(x, Fn::cast) : Prims();
  if (!source.empty() && source[0].dtype() == i32) return source[0];
  return apply(Fn::cast, {x}, dtype);
}

Prim widened(Prim x) { return is_narrow_float(x.dtype()) ? cast(x, f32) : x; }

Prim map(Fn fn, Prim x) {
  if (is_complex(x.dtype())) return complex_map(fn, x);
  const DType dtype = arithmetic_dtype(x.dtype());
  const bool rounds = fn == Fn::floor || fn == Fn::ceil || fn == Fn::round;
  if (rounds && !is_float(dtype)) return x;
  return narrowed(apply(fn, {cast(x, dtype)}, dtype), x.dtype());
}

Prim map(Fn fn, Term x, Term y) {
  ProgramBuilder& program = (x.prim ? x.prim : y.prim).builder();
  const DType declared = common_dtype(x, y);
  if (is_complex(declared) && fn != Fn::second) return complex_map(fn, x, y);
  const DType dtype = fn == Fn::second ? declared : arithmetic_dtype(declared);
  const Prim a = as_prim(program, dtype, x);
  Prim b = as_prim(program, dtype, y);
  if (fn == Fn::second) return broadcast_to(b, broadcast_shapes(a.shape(), b.shape()));
  if (const Prim shorter = fn == Fn::sub && declared == i32 ? joined_difference(a, b) : Prim())
    return shorter;
  if (is_comparison(fn)) return apply(fn, {a, b}, boolean);
  if ((fn == Fn::shift_left || fn == Fn::shift_right) && dtype != declared)
    b = b & (8 * size_of(declared) - 1);
  return narrowed(apply(fn, {a, b}, dtype), declared);
}

Prim where(Prim condition, Term x, Term y) {
  ProgramBuilder& program = condition.builder();
  const bool are_literals = !x.prim && !y.prim;
  const DType dtype = !are_literals ? common_dtype(x, y) : x.is_real || y.is_real ? f64 : i64;
  if (is_complex(dtype)) {
    const ComplexParts a = parts_of(as_prim(program, dtype, x));
    const ComplexParts b = parts_of(as_prim(program, dtype, y));
    return from_parts({where(condition, a.re, b.re), where(condition, a.im, b.im)});
  }
  return apply(Fn::select,
               {cast(condition, boolean), as_prim(program, dtype, x), as_prim(program, dtype, y)},
               dtype);
}

}  // namespace weft
