#pragma once

// Adds nodes that stand in for an existing one, on other inputs.

#include <string>

#include "graph/build/builder.h"

namespace weft {

// The settings in force, with the node's name under `prefix`, and its device, stage and line.
NodeSettings settings_like(const GraphState& graph, const Node& node, const std::string& prefix);

// The same op and attributes, but for `changes`. The inputs may have other dtypes. Hints are left
// out, since they speak of the node as it was.
Values apply_like(GraphState& graph, const Node& node, const Values& inputs,
                  const Attrs& changes = {});

// A copy with the node's hints and all that is known of its outputs. The inputs have its types.
Values copy_onto(GraphState& graph, const Node& node, const Values& inputs);

Values call_function(GraphState& graph, const FunctionRef& function, const Values& arguments);

}  // namespace weft
