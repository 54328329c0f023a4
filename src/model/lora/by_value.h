#pragma once

#include "graph/ir/node.h"
#include "graph/op/registry.h"

namespace weft::lora {

inline bool is_handle(const Output& output) { return output.type().dtype == DType::resource; }

// Makes a node that reads a variable take a tensor in its place: input number `input`, which was
// the handle, has been set to that. The functions of a branch or a loop are replaced by copies that
// do the same. It throws if the variable is used in any other way.
void take_by_value(Node& node, int input, const Registry& registry);

}  // namespace weft::lora
