#pragma once

// What the functions of <weft/ops/> share.

#include <optional>

#include "graph/build/builder.h"
#include "ops/op_kit.h"

namespace weft {
// Other folders have helpers of the same names.
inline namespace api {

// One call of a function that adds several nodes. Its errors, and theirs, go to the caller's line.
class TypedCall {
 public:
  TypedCall(const char* name, Graph graph, Location where);
  TypedCall(const char* name, const Value& x, Location where);
  // Of the first of `all`, which must have one.
  TypedCall(const char* name, const Values& all, Location where);

  template <class... Parts>
  void require(bool holds, const Parts&... message) const {
    if (!holds) refuse(cat(message...));
  }
  [[noreturn]] void refuse(const std::string& message) const;

  // These throw if the rank is unknown. An axis comes back counted from the front.
  int rank(const Value& x, int least = 0) const;
  int axis(const Value& x, int64_t axis) const;
  Dims axes(const Value& x, const Dims& axes) const;
  // Each is an i32 scalar.
  Values sizes(const Value& x) const;

  // Floats, as f32 if they are narrower.
  Value wide(const Value& x) const;
  // Integers, as i32 or i64.
  Value indices(const Value& x) const;
  // A scalar, which is a constant if it is known. A count must not be negative.
  Value integer(const Operand& x, DType dtype = i32) const;
  Value count(const Operand& x) const;
  // Scalars of one dtype as a vector, which is a constant if they all are.
  Value list(const Values& scalars) const;
  // The inverse, as i32, for a vector of known length.
  Values elements(const Value& list) const;

  // Broadcasts `all` against each other, but for the last `kept` axes of each.
  Values broadcast(const Values& all, int kept = 0) const;

 private:
  const char* name_;
  Graph graph_;
  Graph::Guard blame_;
  Location where_;
};

// Both operands as Values: a literal takes the dtype of the other.
Values resolve_pair(const Operand& x, const Operand& y);

// i32, or i64 for what that cannot hold.
DType index_type_for(DType integer);

Value int_scalar(const Value& beside, int64_t value);
// An i32 scalar, which is a constant if the size is known.
Value size_at(const Value& x, int axis);
// A constant in place of integers that follow from known sizes, and otherwise `x`.
Value folded(const Value& x);
// The value of a constant that is one real number.
std::optional<double> constant_number(const Value& x);
// `x`, whose shape is that of `model`, whether or not its op can tell.
Value shaped_like(const Value& x, const Value& model);

// `transpose`, which adds no node if nothing moves.
Value permuted(const Value& x, const Dims& order);
// The order that puts `axes` first, and the one that undoes an order.
Dims axes_first(const Dims& axes, int rank);
Dims inverse_order(const Dims& order);

// The widths of a padding, as the ops take them.
Value paddings_of(const Value& x, const std::vector<std::array<int64_t, 2>>& widths);

// The root of a sum of powers, with a gradient of zero where that sum is zero.
Value root_of_total(const Value& total, double order);

// An op that takes a list of axes and `keep_dims`.
Value reduction(std::string_view op, const Value& x, const ReduceOptions& options, Location where);

}  // namespace api
}  // namespace weft
