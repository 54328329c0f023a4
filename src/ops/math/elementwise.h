#pragma once

// The definitions that elementwise ops have in common.

#include "ops/op_kit.h"

namespace weft::math {

using Gradient = Values (*)(const Backward& op);

// An op that is one function of the device's.
template <Fn fn>
constexpr OpDef mapping(std::string_view schema, Gradient gradient = nullptr) {
  return {
      .schema = schema,
      .shape = broadcast_inputs,
      .gradient = gradient,
      .lower = [](Lowering& op) -> Prims {
        return {arity(fn) == 1 ? map(fn, op.in(0)) : map(fn, op.in(0), op.in(1))};
      },
      .broadcasts = arity(fn) == 2,
  };
}

// For a host op, an input repeated to the shape of the output.
Tensor broadcast_input(const Tensor& input, const Shape& shape);

}  // namespace weft::math
