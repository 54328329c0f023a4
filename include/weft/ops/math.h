#pragma once

// Arithmetic, elementwise functions, the commonest reductions, and products of matrices.

#include <optional>

#include "weft/value.h"

#pragma GCC visibility push(default)
namespace weft {

// Elementwise functions of two arguments broadcast as NumPy's do.
Value operator+(const Operand& x, const Operand& y);
Value operator-(const Operand& x, const Operand& y);
Value operator*(const Operand& x, const Operand& y);
// Integers divide as in C++, towards zero. Dividing one by zero fails the step.
Value operator/(const Operand& x, const Operand& y);
Value operator%(const Operand& x, const Operand& y);
Value operator-(const Operand& x);
// `x` then stands for the result. No other Value changes.
Value& operator+=(Value& x, const Operand& y);
Value& operator-=(Value& x, const Operand& y);
Value& operator*=(Value& x, const Operand& y);
Value& operator/=(Value& x, const Operand& y);
Value& operator%=(Value& x, const Operand& y);
// Python's `//` and `%`: the quotient is rounded down, and the remainder has the sign of `y`.
Value floor_divide(const Operand& x, const Operand& y);
Value mod(const Operand& x, const Operand& y);

// Comparisons give bools. There is no `==`, and `!x` asks whether the handle is empty.
Value equal(const Operand& x, const Operand& y);
Value not_equal(const Operand& x, const Operand& y);
Value logical_and(const Operand& x, const Operand& y);
Value logical_or(const Operand& x, const Operand& y);
Value logical_xor(const Operand& x, const Operand& y);
Value logical_not(const Operand& x);
Value operator<(const Operand& x, const Operand& y);
Value operator<=(const Operand& x, const Operand& y);
Value operator>(const Operand& x, const Operand& y);
Value operator>=(const Operand& x, const Operand& y);

// On bools, or on the bits of integers.
Value operator&(const Operand& x, const Operand& y);
Value operator|(const Operand& x, const Operand& y);
Value operator^(const Operand& x, const Operand& y);
Value operator~(const Operand& x);
Value& operator&=(Value& x, const Operand& y);
Value& operator|=(Value& x, const Operand& y);
Value& operator^=(Value& x, const Operand& y);
Value left_shift(const Operand& x, const Operand& bits);
Value right_shift(const Operand& x, const Operand& bits);

Value maximum(const Operand& x, const Operand& y);
Value minimum(const Operand& x, const Operand& y);
Value pow(const Operand& x, const Operand& y);
// `x` where `condition` holds, and `y` elsewhere. One of the two must be a Value.
Value where(const Value& condition, const Operand& x, const Operand& y);

Value abs(const Value& x, Location where = here());
Value sign(const Value& x, Location where = here());
Value floor(const Value& x, Location where = here());
Value square(const Value& x, Location where = here());
Value sqrt(const Value& x, Location where = here());
Value rsqrt(const Value& x, Location where = here());
Value exp(const Value& x, Location where = here());
Value log(const Value& x, Location where = here());
Value log1p(const Value& x, Location where = here());
Value sin(const Value& x, Location where = here());
Value cos(const Value& x, Location where = here());
Value tanh(const Value& x, Location where = here());
Value sigmoid(const Value& x, Location where = here());
Value erf(const Value& x, Location where = here());
Value cast(const Value& x, DType dtype, Location where = here());

// The axes that a function works along: one, such as `-1`, or several, such as `{0, 2}`.
struct AxisList {
  template <class... Axis>
  AxisList(Axis... axis) requires(sizeof...(Axis) > 0 &&
                                  ((std::is_integral_v<Axis> && !std::is_same_v<Axis, bool>)&&...))
      : axes{static_cast<std::int64_t>(axis)...} {}

  Dims axes;
};

struct ReduceOptions {
  // All of them when not given. Negative axes count from the end.
  std::optional<Dims> axes;
  // Whether the reduced axes stay, with size one.
  bool keep_dims = false;
};

// Each reduction has two forms: `sum(x)` or `sum(x, {.axes = list})`, and `sum(x, 1)`.
Value sum(const Value& x, const ReduceOptions& options = {}, Location where = here());
Value sum(const Value& x, const AxisList& axes, bool keep_dims = false, Location where = here());
Value mean(const Value& x, const ReduceOptions& options = {}, Location where = here());
Value mean(const Value& x, const AxisList& axes, bool keep_dims = false, Location where = here());
Value prod(const Value& x, const ReduceOptions& options = {}, Location where = here());
Value prod(const Value& x, const AxisList& axes, bool keep_dims = false, Location where = here());
Value max(const Value& x, const ReduceOptions& options = {}, Location where = here());
Value max(const Value& x, const AxisList& axes, bool keep_dims = false, Location where = here());
Value min(const Value& x, const ReduceOptions& options = {}, Location where = here());
Value min(const Value& x, const AxisList& axes, bool keep_dims = false, Location where = here());
// The i32 index of the first greatest, or least, element along `axis`. NaNs are passed over.
Value argmax(const Value& x, int axis = -1, Location where = here());
Value argmin(const Value& x, int axis = -1, Location where = here());

struct MatmulOptions {
  bool transpose_a = false;
  bool transpose_b = false;
};

// Multiplies the last two axes, and broadcasts the others. A vector counts as a row on the left
// and as a column on the right, and the result lacks that axis.
Value matmul(const Value& a, const Value& b, MatmulOptions options = {}, Location where = here());
// Such as einsum("bqd,bkd->bqk", {queries, keys}). Without "->", the result has the labels that
// occur once, in alphabetical order. More than two inputs are multiplied from the left.
Value einsum(std::string_view equation, const Values& inputs, Location where = here());

}  // namespace weft
#pragma GCC visibility pop
