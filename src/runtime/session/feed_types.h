#pragma once

#include "graph/ir/node.h"

namespace weft {

// Throws, naming the node, unless the tensor may take the place of `target`.
void check_feed(const Output& target, const Tensor& feed);

}  // namespace weft
