#pragma once

// The elementwise functions beyond those of <weft/ops/math.h>. Arguments broadcast.

#include <optional>

#include "weft/ops/math.h"

#pragma GCC visibility push(default)
namespace weft {

Value ceil(const Value& x, Location where = here());
Value expm1(const Value& x, Location where = here());
Value reciprocal(const Value& x, Location where = here());
Value tan(const Value& x, Location where = here());
Value asin(const Value& x, Location where = here());
Value acos(const Value& x, Location where = here());
Value atan(const Value& x, Location where = here());
Value sinh(const Value& x, Location where = here());
Value cosh(const Value& x, Location where = here());
Value asinh(const Value& x, Location where = here());
Value acosh(const Value& x, Location where = here());
Value atanh(const Value& x, Location where = here());
Value erfc(const Value& x, Location where = here());
Value erfinv(const Value& x, Location where = here());
Value lgamma(const Value& x, Location where = here());
Value digamma(const Value& x, Location where = here());
Value exp2(const Value& x, Location where = here());
Value log2(const Value& x, Location where = here());
Value log10(const Value& x, Location where = here());

// To the nearest integer, and of two to the even one.
Value round(const Value& x, Location where = here());
// Towards zero.
Value trunc(const Value& x, Location where = here());
// Where `low` exceeds `high`, the result is `high`.
Value clip(const Value& x, const Operand& low, const Operand& high, Location where = here());
// `start + weight * (end - start)`
Value lerp(const Operand& start, const Operand& end, const Operand& weight);

// The angle of the point (x, y), from -pi to pi.
Value atan2(const Operand& y, const Operand& x);
// `sqrt(x * x + y * y)` and `log(exp(x) + exp(y))`, without overflow on the way.
Value hypot(const Operand& x, const Operand& y);
Value logaddexp(const Operand& x, const Operand& y);
// `x * log(y)`, but zero wherever `x` is.
Value xlogy(const Operand& x, const Operand& y);

// These take any numbers.
Value is_nan(const Value& x, Location where = here());
Value is_inf(const Value& x, Location where = here());
Value is_finite(const Value& x, Location where = here());

struct Replacements {
  double nan = 0;
  // The dtype's greatest and lowest finite numbers, when not given.
  std::optional<double> infinity;
  std::optional<double> minus_infinity;
};

Value nan_to_num(const Value& x, const Replacements& replacements = {}, Location where = here());

struct Tolerance {
  double relative = 1e-5;
  double absolute = 1e-8;
};

// Whether `abs(x - y) <= absolute + relative * abs(y)`. An infinity is close only to itself.
Value is_close(const Operand& x, const Operand& y, const Tolerance& tolerance = {});

// The same bytes as another dtype. One of another width adds, or takes away, a last axis.
Value bitcast(const Value& x, DType dtype, Location where = here());

}  // namespace weft
#pragma GCC visibility pop
