#pragma once

#include <vector>

#include "graph/ir/node.h"

namespace weft {

// For each node, by id, a number that stands for what it waits on: the sides of Switches that must
// be taken, and the blocking ops that must finish. Nodes with one number are dead or alive
// together, and merging them cannot deadlock. 0 is for those that wait on nothing.
std::vector<int> find_conditions(const Function& function);

// The _Send that `partition` paired with a _Recv.
inline const Node& sender_of(const Node& receive) { return receive.owner->nodes[receive.id - 1]; }

}  // namespace weft
