#pragma once

#include "graph/ir/node.h"
#include "graph/op/registry.h"

namespace weft {

// For devices whose precision is bf16: spells out the rounding of the inputs of products by
// weights. It then stays with what it rounds when a step is cut at those products. A shortcut
// around convolutions takes their rounded input too, so that no f32 form of it is stored.
std::shared_ptr<Function> round_inputs_of_products(Function&& function, const Registry& registry);

}  // namespace weft
