#include "weft/ops/elementwise.h"

#include <numbers>

#include "core/dtypes.h"
#include "ops/api/typed_call.h"
#include "ops/math/float_limits.h"
#include "weft/ops/complex.h"

namespace weft {
namespace {

// Whether a float, or either part of a complex number, passes a test that no integer passes.
Value has_part(std::string_view test, const Value& x, Location where) {
  const auto blame = x.graph().attribute_to(where);
  if (is_complex(x.dtype())) return call(test, {real_part(x)}) | call(test, {imaginary_part(x)});
  return is_integer(x.dtype()) || x.dtype() == boolean ? cast(zeros_like(x), boolean)
                                                       : call(test, {x});
}

}  // namespace

Value ceil(const Value& x, Location where) { return call("Ceil", {x}, {}, where); }
Value expm1(const Value& x, Location where) { return call("Expm1", {x}, {}, where); }
Value reciprocal(const Value& x, Location where) { return call("Reciprocal", {x}, {}, where); }
Value tan(const Value& x, Location where) { return call("Tan", {x}, {}, where); }
Value asin(const Value& x, Location where) { return call("Asin", {x}, {}, where); }
Value acos(const Value& x, Location where) { return call("Acos", {x}, {}, where); }
Value atan(const Value& x, Location where) { return call("Atan", {x}, {}, where); }
Value sinh(const Value& x, Location where) { return call("Sinh", {x}, {}, where); }
Value cosh(const Value& x, Location where) { return call("Cosh", {x}, {}, where); }
Value asinh(const Value& x, Location where) { return call("Asinh", {x}, {}, where); }
Value acosh(const Value& x, Location where) { return call("Acosh", {x}, {}, where); }
Value atanh(const Value& x, Location where) { return call("Atanh", {x}, {}, where); }
Value erfc(const Value& x, Location where) { return call("Erfc", {x}, {}, where); }
Value erfinv(const Value& x, Location where) { return call("Erfinv", {x}, {}, where); }
Value lgamma(const Value& x, Location where) { return call("Lgamma", {x}, {}, where); }
Value digamma(const Value& x, Location where) { return call("Digamma", {x}, {}, where); }

Value exp2(const Value& x, Location where) { return pow(Operand(2, where), x); }

Value log2(const Value& x, Location where) {
  const TypedCall typed("log2", x, where);
  return cast(log(typed.wide(x)) / std::numbers::ln2, x.dtype());
}

Value log10(const Value& x, Location where) {
  const TypedCall typed("log10", x, where);
  return cast(log(typed.wide(x)) / std::numbers::ln10, x.dtype());
}

Value round(const Value& x, Location where) {
  return is_integer(x.dtype()) ? x : call("Rint", {x}, {}, where);
}

Value trunc(const Value& x, Location where) {
  const TypedCall typed("trunc", x, where);
  return is_integer(x.dtype()) ? x : weft::where(x < 0, ceil(x), floor(x));
}

Value clip(const Value& x, const Operand& low, const Operand& high, Location where) {
  const TypedCall typed("clip", x, where);
  return minimum(maximum(x, low), high);
}

Value lerp(const Operand& start, const Operand& end, const Operand& weight) {
  const Value& model = start.value() ? start.value() : end.value() ? end.value() : weight.value();
  const TypedCall typed("lerp", model, start.where());
  const Value first = start.resolve(model.graph(), model.dtype());
  return first + weight * (end - first);
}

Value atan2(const Operand& y, const Operand& x) {
  return call("Atan2", resolve_pair(y, x), {}, y.where());
}

Value hypot(const Operand& x, const Operand& y) {
  const Values sides = resolve_pair(x, y);
  const TypedCall typed("hypot", sides, x.where());
  const Value longer = stop_gradient(maximum(abs(sides[0]), abs(sides[1])));
  const Value scale = where((longer > 0) & is_finite(longer), longer, 1);
  return scale * root_of_total(square(sides[0] / scale) + square(sides[1] / scale), 2);
}

Value logaddexp(const Operand& x, const Operand& y) {
  const Values terms = resolve_pair(x, y);
  const TypedCall typed("logaddexp", terms, x.where());
  // One choice for both, so that equal terms share the gradient.
  const Value is_first = terms[0] >= terms[1];
  const Value high = where(is_first, terms[0], terms[1]), low = where(is_first, terms[1], terms[0]);
  return high + log1p(exp(where(equal(high, low) & is_inf(high), 0, low - high)));
}

Value xlogy(const Operand& x, const Operand& y) {
  return call("Xlogy", resolve_pair(x, y), {}, x.where());
}

Value is_nan(const Value& x, Location where) { return has_part("IsNan", x, where); }
Value is_inf(const Value& x, Location where) { return has_part("IsInf", x, where); }

Value is_finite(const Value& x, Location where) {
  const TypedCall typed("is_finite", x, where);
  return is_float(x.dtype()) ? call("IsFinite", {x}) : ~(is_nan(x) | is_inf(x));
}

Value nan_to_num(const Value& x, const Replacements& replacements, Location where) {
  const TypedCall typed("nan_to_num", x, where);
  if (is_complex(x.dtype())) {
    return make_complex(nan_to_num(real_part(x), replacements),
                        nan_to_num(imaginary_part(x), replacements));
  }
  if (!is_float(x.dtype())) return x;
  const double greatest = greatest_finite(x.dtype());
  const Value infinite = is_inf(x);
  Value result = weft::where(is_nan(x), replacements.nan, x);
  result = weft::where(infinite & (x > 0), replacements.infinity.value_or(greatest), result);
  return weft::where(infinite & (x < 0), replacements.minus_infinity.value_or(-greatest), result);
}

Value is_close(const Operand& x, const Operand& y, const Tolerance& tolerance) {
  Values sides = resolve_pair(x, y);
  const TypedCall typed("is_close", sides, x.where());
  const Value is_same = equal(sides[0], sides[1]);
  for (Value& side : sides) {
    if (!is_complex(side.dtype()))
      side = is_float(side.dtype()) ? typed.wide(side) : cast(side, f64);
  }
  const Value allowed = tolerance.absolute + tolerance.relative * abs(sides[1]);
  return is_same | (is_finite(sides[1]) & (abs(sides[0] - sides[1]) <= allowed));
}

Value bitcast(const Value& x, DType dtype, Location where) {
  return call("Bitcast", {x}, {{"type", dtype}}, where);
}

}  // namespace weft
