#pragma once

// Brings the nodes that use a model's weights out of calls, to where they can be replaced.

#include <absl/functional/function_ref.h>

#include "graph/build/builder.h"

namespace weft {

inline bool is_call(const Node& node) { return node.op && node.op->def.role == Role::call; }

// Whether it is a call of a file's own savers, which must go on seeing the weights themselves.
bool calls_saver(const Node& node);

// Opens the main function's calls that `uses_weights` accepts, but for those.
void open_weight_calls(GraphState& graph, absl::FunctionRef<bool(const Node&)> uses_weights);

}  // namespace weft
