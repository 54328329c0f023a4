#pragma once

// The ops on lists, carried out as a program is built: they only pass views around.

#include "graph/ir/node.h"
#include "runtime/lower/symbol.h"

namespace weft {

bool is_symbolic_list_op(const Node& node);

// Throws if a size or an index depends on data, and for whatever the op itself would refuse.
Symbols lower_list_op(const Node& node, const Symbols& inputs, ProgramBuilder& program);

}  // namespace weft
