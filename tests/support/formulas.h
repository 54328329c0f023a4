#pragma once

// Checks for functions that take a graph of several nodes, which a row cannot express.

#include <catch2/catch.hpp>

#include "ops/op_case.h"
#include "support/elements.h"
#include "weft/weft.h"

namespace weft::testing {

using Formula = std::function<Value(const Values& inputs)>;

// The elements of `formula` at `point`. They must be the same with and without optimisation, over
// several devices, with unknown shapes, and after a round trip through a GraphDef.
Numbers evaluate(const Formula& formula, const Tensors& point);

// Checks the first and second derivatives by finite differences, and that they are the same when
// they are taken in a graph that was saved and loaded. `point` holds f64, and perhaps integers.
void check_derivatives(const Formula& formula, const Tensors& point);

// The error from building or running it once.
std::string failure_of(const Formula& formula, const Tensors& point);

inline Value scalar(const Value& beside, int value) {
  return beside.graph().constant(integer(value));
}
inline Value beside(const Value& other, const Tensor& value) {
  return other.graph().constant(value);
}

// The last state of `count` runs of `step`, which also gets the number of the run.
Values repeat(const Operand& count, const Values& initial,
              const std::function<Values(const Value& i, const Values& state)>& step);

}  // namespace weft::testing
