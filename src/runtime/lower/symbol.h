#pragma once

#include <vector>

#include "program/ir/prim.h"

namespace weft {

// An edge of a graph that is being lowered, as far as it is known.
struct Symbol {
  // A constant gets its Prim when a node first uses it.
  Prim prim;
  Tensor constant;
  // See SymbolicLists.
  Tensor list;
  // Of a handle: its shape, and its number among the variables and among the program's inputs.
  Shape handle_shape;
  int variable = -1;
  int input = -1;
};

using Symbols = std::vector<Symbol>;

}  // namespace weft
