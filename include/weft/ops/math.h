#pragma once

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
Value operator<(const Operand& x, const Operand& y);
Value operator<=(const Operand& x, const Operand& y);
Value operator>(const Operand& x, const Operand& y);
Value operator>=(const Operand& x, const Operand& y);
Value equal(const Operand& x, const Operand& y);
Value not_equal(const Operand& x, const Operand& y);
Value logical_and(const Operand& x, const Operand& y);
Value logical_or(const Operand& x, const Operand& y);
Value logical_not(const Operand& x);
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

struct ReduceOptions {
  // All of them when not given. Negative axes count from the end.
  std::optional<Dims> axes;
  // Whether the reduced axes stay, with size one.
  bool keep_dims = false;
};

Value sum(const Value& x, const ReduceOptions& options = {}, Location where = here());
Value mean(const Value& x, const ReduceOptions& options = {}, Location where = here());
Value prod(const Value& x, const ReduceOptions& options = {}, Location where = here());
Value max(const Value& x, const ReduceOptions& options = {}, Location where = here());
Value min(const Value& x, const ReduceOptions& options = {}, Location where = here());
// The i32 index of the first greatest element along `axis`.
Value argmax(const Value& x, int axis = -1, Location where = here());

struct MatmulOptions {
  bool transpose_a = false;
  bool transpose_b = false;
};

// Multiplies the last two axes, and broadcasts the others.
Value matmul(const Value& a, const Value& b, MatmulOptions options = {}, Location where = here());
// Such as einsum("bqd,bkd->bqk", {queries, keys}), with one or two inputs.
Value einsum(std::string_view equation, const Values& inputs, Location where = here());

}  // namespace weft
#pragma GCC visibility pop
