#pragma once

#include <utility>
#include <vector>

#include "graph/ir/node.h"

namespace weft {

// The pairs of nodes that "_class" hints ask to keep on one device, and each gather from a variable
// with the read of it, so that only the rows travel.
std::vector<std::pair<const Node*, const Node*>> colocation_hints(const Function& function);

}  // namespace weft
