#pragma once

#include "transforms/passes.h"

namespace weft {

// Has the products of Keras's int4 layers run on their codes, which stay variables and are packed
// again only when they change. `prune` must follow.
void fold_nibble_products(Function& function, const Registry& registry, const Evaluator& evaluate);

}  // namespace weft
