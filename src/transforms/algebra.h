#pragma once

#include <optional>

#include "graph/ir/node.h"
#include "graph/op/registry.h"

namespace weft {

// The earlier values that a node's outputs always equal, bit for bit, as for x * 1.
std::optional<std::vector<Output>> equivalent_inputs(const Node& node);

// Changes the node to a cheaper op that gives the same results, if there is one.
void reduce_strength(Node& node, const Registry& registry);

// If the node gathers from a cast of a variable, has it gather from the variable itself, and gives
// the cast that its result then needs.
std::optional<Node> take_cast_of_table(Node& node);

}  // namespace weft
