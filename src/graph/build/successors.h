#pragma once

// A node cannot be given inputs that were added after it. So a copy that has them succeeds it, and
// takes its name. Values and Effects of the old node then refer to the new one.

#include "graph/ir/node.h"

namespace weft {

// Appends `successor`, which has the name and the outputs of `node`, to the main function.
Node* succeed(Node& node, Node successor);

// The last successor of the node, or the node itself.
Node* latest(const Node& node);

inline bool is_succeeded(const Node& node) { return latest(node) != &node; }

// Gives the node a successor if one of its inputs has one. Call it on later nodes in their order.
void follow_inputs(Node& node);
// Has the graph's variables and guards refer to the latest nodes.
void follow_in_records(GraphState& graph);

}  // namespace weft
