#pragma once

// What a node, or any in its functions, may do as it runs. Calls have been inlined.

#include "graph/ir/node.h"

namespace weft {

// Whether it may read or write a variable or a mutable table.
bool uses_variables(const Node& node);

// Those of its inputs that are handles which it may change, each traced back through identities.
std::vector<Output> changed_handles(const Node& node);

// Whether it may wait for another step or process, as the ops of queues and collectives do.
bool may_wait(const Node& node);

}  // namespace weft
