#pragma once

#include "graph/ir/node.h"
#include "graph/op/registry.h"

namespace weft {

// Whether the node's op, to judge by its shape rule, fuses with the maps around it.
inline bool is_elementwise(const Node& node) {
  const OpDef& def = node.op->def;
  return def.broadcasts || def.shape == same_as_input || def.shape == all_inputs_alike ||
         def.shape == broadcast_inputs || node.is("Cast");
}

}  // namespace weft
