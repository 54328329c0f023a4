#pragma once

// What the functions of <weft/ops/nn.h> share.

#include "graph/build/builder.h"
#include "ops/op_kit.h"

namespace weft::nn {

// One call of a function that adds several nodes. Its errors, and theirs, go to the caller's line.
class TypedCall {
 public:
  TypedCall(const char* name, const Value& x, Location where)
      : name_(name), where_(where), blame_(x.graph().attribute_to(where)) {
    where_ = GraphAccess::state(x.graph()).settings.back().where;
  }

  template <class... Parts>
  void require(bool holds, const Parts&... message) const {
    if (!holds) throw Error(Code::invalid_argument, cat(name_, ": ", message...), {}, where_);
  }

  // Floats, as f32 if they are narrower.
  Value wide(const Value& x) const {
    require(is_float(x.dtype()), "it takes floats, but ", quote(x.name()), " is ", x.dtype());
    return cast(x, x.dtype() == f64 ? f64 : f32);
  }

 private:
  const char* name_;
  Location where_;
  Graph::Guard blame_;
};

inline ReduceOptions keeping(int64_t axis) { return {.axes = Dims{axis}, .keep_dims = true}; }

inline Value int_scalar(const Value& beside, int64_t value) {
  return Operand(value).resolve(beside.graph(), i32);
}

// An i32 scalar, which is a constant if the size is known. The rank must be.
inline Value size_at(const Value& x, int axis) {
  const int64_t size = x.shape()[axis];
  return size == dynamic ? size_of(x, normalize_axis(axis, x.shape().rank())) : int_scalar(x, size);
}

// The sizes of all but the last `count` axes of `x`, and then `last`.
inline Value sizes_ending_in(const Value& x, int count, const Dims& last) {
  Values sizes;
  for (int axis = 0; axis < x.shape().rank() - count; ++axis) sizes.push_back(size_at(x, axis));
  for (const int64_t size : last) sizes.push_back(int_scalar(x, size));
  return sizes.empty() ? Ints(Dims()).resolve(x.graph()) : stack(sizes);
}

// Reshapes the last `count` axes.
inline Value reshape_last(const Value& x, int count, const Dims& last) {
  return reshape(x, sizes_ending_in(x, count, last));
}

}  // namespace weft::nn
