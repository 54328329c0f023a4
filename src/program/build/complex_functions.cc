// The functions of single complex numbers. Their branch cuts are those of C's complex.h, where the
// sign of a zero picks the side.

#include <limits>

#include "core/dtypes.h"
#include "program/build/builder.h"
#include "program/build/complex.h"
#include "program/ir/function_names.h"

namespace weft {
namespace {

using Z = ComplexParts;

constexpr double infinity = std::numeric_limits<double>::infinity();

Prim sin(Prim x) { return map(Fn::sin, x); }
Prim cos(Prim x) { return map(Fn::cos, x); }
Prim sinh(Prim x) { return map(Fn::sinh, x); }
Prim cosh(Prim x) { return map(Fn::cosh, x); }
Prim asinh(Prim x) { return map(Fn::asinh, x); }
Prim atan2(Prim y, Prim x) { return map(Fn::atan2, y, x); }

// Zero where `factor` is, even if `x` has overflowed.
Prim scaled(Prim x, Prim factor) { return where(equal(factor, 0), factor, x * factor); }

Z choose(Prim condition, Z x, Z y) {
  return {where(condition, x.re, y.re), where(condition, x.im, y.im)};
}

Prim is_zero(Z z) { return equal(z.re, 0) & equal(z.im, 0); }

Z negated(Z z) { return {-z.re, -z.im}; }
Z times_i(Z z) { return {-z.im, z.re}; }
Z over_i(Z z) { return {z.im, -z.re}; }
Z one_plus(Z z) { return {1 + z.re, z.im}; }
Z one_minus(Z z) { return {1 - z.re, -z.im}; }

Z times(Z x, Z y) { return {x.re * y.re - x.im * y.im, x.re * y.im + x.im * y.re}; }

// Smith's way: dividing through by the divisor's larger part keeps its square from overflowing.
Z over(Z x, Z y) {
  const Prim is_wide = abs(y.re) >= abs(y.im);
  const Prim large = where(is_wide, y.re, y.im), small = where(is_wide, y.im, y.re);
  const Prim ratio = where(equal(small, 0), 0, small / large);
  const Prim u = where(is_wide, 1, ratio), v = where(is_wide, ratio, 1);
  const Prim divisor = large + small * ratio;
  return {(x.re * u + x.im * v) / divisor, (x.im * u - x.re * v) / divisor};
}

// Squares neither part, which could overflow or vanish.
Prim magnitude(Z z) {
  const Prim large = maximum(abs(z.re), abs(z.im)), small = minimum(abs(z.re), abs(z.im));
  const Prim ratio = where(equal(small, large), 1, small / large);
  return large * sqrt(1 + ratio * ratio);
}

Z square_root(Z z) {
  const Prim height = abs(z.im);
  const Prim large =
      where(equal(height, infinity), infinity, sqrt(0.5 * abs(z.re) + 0.5 * magnitude(z)));
  const Prim small = where(equal(large, 0) | equal(height, infinity), large, 0.5 * height / large);
  const Prim im = where(z.re < 0, large, small);
  // The reciprocal tells the two zeros apart.
  return {where(z.re < 0, small, large), where((z.im < 0) | (1 / z.im < 0), -im, im)};
}

Z exponential(Z z) {
  const Prim radius = exp(z.re);
  return {radius * cos(z.im), scaled(radius, sin(z.im))};
}

Z exponential_minus_one(Z z) {
  const Prim half_sine = sin(0.5 * z.im);
  return {map(Fn::expm1, z.re) * cos(z.im) - 2 * half_sine * half_sine, exponential(z).im};
}

Z logarithm(Z z) { return {log(magnitude(z)), atan2(z.im, z.re)}; }

Z logarithm_of_one_plus(Z z) {
  const Z plain = logarithm(one_plus(z));
  const Prim near_zero = 0.5 * log1p(z.re * (2 + z.re) + z.im * z.im);
  return {where(maximum(abs(z.re), abs(z.im)) < 0.5, near_zero, plain.re), plain.im};
}

Z power(Z x, Z y) {
  const Z zero{full_like(x.re, 0), full_like(x.re, 0)};
  const Z general = exponential(times(y, logarithm(x)));
  return choose(is_zero(y), one_plus(zero), choose(is_zero(x) & (y.re > 0), zero, general));
}

Z hyperbolic_sine(Z z) { return {sinh(z.re) * cos(z.im), scaled(cosh(z.re), sin(z.im))}; }
Z hyperbolic_cosine(Z z) { return {cosh(z.re) * cos(z.im), scaled(sinh(z.re), sin(z.im))}; }

Z hyperbolic_tangent(Z z) {
  // Further out, the result is 1 or -1 to within rounding, and the squares would overflow.
  constexpr int far = 20;
  const Prim x = maximum(minimum(z.re, far), -far);
  const Prim s = sinh(x), c = cos(z.im);
  const Prim divisor = s * s + c * c;
  return {s * cosh(x) / divisor, where(abs(z.re) > far, 0, sin(z.im) * c / divisor)};
}

Z logistic(Z z) {
  const Prim is_left = z.re < 0;
  const Z small = exponential(choose(is_left, z, negated(z)));
  return over({where(is_left, small.re, 1), where(is_left, small.im, 0)}, one_plus(small));
}

// The next three are Kahan's forms, in which nothing cancels.

Z arcsine(Z z) {
  const Z a = square_root(one_minus(z)), b = square_root(one_plus(z));
  return {atan2(z.re, a.re * b.re - a.im * b.im), asinh(a.re * b.im - a.im * b.re)};
}

Z arccosine(Z z) {
  const Z a = square_root(one_minus(z)), b = square_root(one_plus(z));
  return {2 * atan2(a.re, b.re), asinh(b.re * a.im - b.im * a.re)};
}

Z inverse_hyperbolic_cosine(Z z) {
  const Z a = square_root({z.re - 1, z.im}), b = square_root(one_plus(z));
  return {asinh(a.re * b.re + a.im * b.im), 2 * atan2(a.im, b.re)};
}

Z inverse_hyperbolic_tangent(Z z) {
  const Z a = logarithm_of_one_plus(z), b = logarithm_of_one_plus(negated(z));
  return {0.5 * (a.re - b.re), 0.5 * (a.im - b.im)};
}

// Whether both come from memory, in one shape, so that a sum need not take them apart.
bool are_interleaved_alike(Prim x, Prim y) {
  const auto is_interleaved = [](Prim z) {
    return z && is_dense(z.builder().view(z)) && !z.builder().sources_of(z)[0];
  };
  return is_interleaved(x) && is_interleaved(y) && x.shape() == y.shape();
}

[[noreturn]] void refuse(Fn fn) {
  fail(Code::invalid_argument, "cannot take the ", name_of(fn), " of complex numbers");
}

Z function_of(Fn fn, Z z) {
  switch (fn) {
    case Fn::neg: return negated(z);
    case Fn::sqrt: return square_root(z);
    case Fn::exp: return exponential(z);
    case Fn::expm1: return exponential_minus_one(z);
    case Fn::log: return logarithm(z);
    case Fn::log1p: return logarithm_of_one_plus(z);
    case Fn::sin: return over_i(hyperbolic_sine(times_i(z)));
    case Fn::cos: return hyperbolic_cosine(times_i(z));
    case Fn::tan: return over_i(hyperbolic_tangent(times_i(z)));
    case Fn::asin: return arcsine(z);
    case Fn::acos: return arccosine(z);
    case Fn::atan: return over_i(inverse_hyperbolic_tangent(times_i(z)));
    case Fn::sinh: return hyperbolic_sine(z);
    case Fn::cosh: return hyperbolic_cosine(z);
    case Fn::tanh: return hyperbolic_tangent(z);
    case Fn::asinh: return over_i(arcsine(times_i(z)));
    case Fn::acosh: return inverse_hyperbolic_cosine(z);
    case Fn::atanh: return inverse_hyperbolic_tangent(z);
    case Fn::sigmoid: return logistic(z);
    default: refuse(fn);
  }
}

Z function_of(Fn fn, Z x, Z y) {
  switch (fn) {
    case Fn::add: return {x.re + y.re, x.im + y.im};
    case Fn::sub: return {x.re - y.re, x.im - y.im};
    case Fn::mul: return times(x, y);
    case Fn::div: return over(x, y);
    case Fn::pow: return power(x, y);
    default: refuse(fn);
  }
}

}  // namespace

Prim complex_map(Fn fn, Prim z) {
  return fn == Fn::abs ? magnitude(parts_of(z)) : from_parts(function_of(fn, parts_of(z)));
}

Prim complex_map(Fn fn, const Term& x, const Term& y) {
  if (fn == Fn::mul && !x.prim) return complex_map(fn, y, x);
  const Prim model = x.prim ? x.prim : y.prim;
  const auto parts = [&](const Term& term) {
    return parts_of(term.prim ? term.prim
                              : full(model.builder(), real_type_of(model.dtype()), {}, term));
  };
  if ((fn == Fn::add || fn == Fn::sub) && are_interleaved_alike(x.prim, y.prim))
    return from_pairs(map(fn, pairs_of(x.prim), pairs_of(y.prim)));
  const Z a = parts(x), b = parts(y);
  if (fn == Fn::equal) return equal(a.re, b.re) & equal(a.im, b.im);
  if (fn == Fn::not_equal) return not_equal(a.re, b.re) | not_equal(a.im, b.im);
  // A literal is real, and scales each part by itself.
  if ((fn == Fn::mul || fn == Fn::div) && !y.prim)
    return from_parts({map(fn, a.re, b.re), map(fn, a.im, b.re)});
  return from_parts(function_of(fn, a, b));
}

}  // namespace weft
