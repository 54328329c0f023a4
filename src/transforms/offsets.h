#pragma once

#include <absl/functional/function_ref.h>

#include "graph/ir/node.h"
#include "graph/op/registry.h"

namespace weft {

// Changes a slice whose sizes are fixed, but whose offsets are data, to an op that a program can
// hold: x[:, t] would otherwise run on the host. `constant` adds one to the node's function.
void bind_offsets(Node& node, const Registry& registry,
                  absl::FunctionRef<Output(const Tensor&)> constant);

}  // namespace weft
