#pragma once

#include <cstdint>

namespace weft {

// What a device computes on single elements: of f32, f64, i32, i64, u64 or bool, except that
// `cast` takes and gives every plain dtype. Integer arithmetic wraps.
enum class Fn : std::uint8_t {
  // Of one argument.
  cast,
  neg,
  abs,
  bit_not,  // Logical on bools, as are the other bit_ functions.
  floor,
  ceil,
  round,  // Ties go to even.
  sqrt,
  exp,
  expm1,
  log,
  log1p,
  sin,
  cos,
  tan,
  asin,
  acos,
  atan,
  sinh,
  cosh,
  tanh,
  asinh,
  acosh,
  atanh,
  sigmoid,
  erf,
  erfc,
  lgamma,
  // Of two.
  add,
  sub,
  mul,
  div,  // Integers go towards zero, and give 0 for a divisor of 0.
  rem,  // Has the dividend's sign; 0 for an integer divisor of 0.
  pow,  // Integers give 0 for a negative exponent.
  atan2,
  min,  // A NaN on either side wins, here and in max.
  max,
  bit_and,
  bit_or,
  bit_xor,
  shift_left,  // The count is taken modulo the width.
  shift_right,
  second,  // Ignores its first argument: a scatter that assigns.
  // Of two, giving a bool.
  equal,
  not_equal,
  less,
  less_equal,
  // Of a bool and two values.
  select,
};

constexpr int arity(Fn fn) { return fn < Fn::add ? 1 : fn < Fn::select ? 2 : 3; }
constexpr bool is_comparison(Fn fn) { return fn >= Fn::equal && fn <= Fn::less_equal; }

}  // namespace weft
