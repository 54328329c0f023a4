#pragma once

#include "graph/ir/node.h"

namespace weft {

// Whether a resolved node's op is one that a user composed of others.
bool is_composition(const Node& node);

// Makes such a node a call of a new function of those, so that no pass and no saved file sees it.
void expand_composition(Node& node, GraphState& graph);

}  // namespace weft
