#pragma once

// Loops whose variables' shapes, and whose outputs' types, are found by trying the body.

#include <functional>

#include "import/onnx/arrays.h"

namespace weft::onnx {

// From the iteration's i32 number and the variables: their next values, and then any outputs.
using LoopBody = std::function<Values(const Value& iteration, const Values& variables)>;
using LoopCondition = std::function<Value(const Value& iteration, const Values& variables)>;

// The variables' last values, and then a list of each output's. The callbacks run more than once.
Values loop(Graph graph, const Values& initial, const LoopCondition& condition,
            const LoopBody& body);

// The elements of a list along a new first axis. If there are none, unknown sizes are 0.
Value stacked(const Value& list);

// One iteration for each row of `sequences`. It gives the variables' last values, and then each
// output, stacked.
Values scan(const Values& initial, const Values& sequences,
            const std::function<Values(const Values& variables, const Values& rows)>& step);

}  // namespace weft::onnx
