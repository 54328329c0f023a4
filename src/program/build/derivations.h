#pragma once

// Looks back at how a value was computed, through whatever views have been taken of it since.

#include <absl/functional/function_ref.h>

#include <optional>

#include "program/build/builder.h"

namespace weft {

// `part`, which has the shape of the result of the application behind `x`, viewed as `x` views that
// result. It is copied only if no strides can express that.
Prim viewed_like(Prim x, Prim part);
// The operands, each in the shape of `x`, if `x` was given by `fn`. Otherwise empty.
Prims operands_behind(Prim x, Fn fn);

// The part of `x` that its broadcast repeats.
Prim unrepeated(Prim x);
// Whether all the elements along the axis are the same one.
bool repeats_along(Prim x, int axis);
// The number, if `x` is a constant whose elements are all equal.
std::optional<double> uniform_value(Prim x);

// `each` of the elements of `x`, which it gets in the order in which they lie in memory. It then
// fuses with the map that wrote them, and all views of them share the result.
Prim in_memory_order(Prim x, absl::FunctionRef<Prim(Prim)> each);
Prim cast_in_memory_order(Prim x, DType dtype);

}  // namespace weft
