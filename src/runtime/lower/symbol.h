#pragma once

#include <memory>
#include <vector>

#include "program/ir/prim.h"

namespace weft {

// A list that exists only while a program is built.
struct ListSymbol {
  DType dtype;
  Shape element_shape;
  // What pushing may not exceed, or a negative number.
  std::int64_t max_size = -1;
  // An element that is not set has no value.
  Prims elements;
};

// An edge of a graph that is being lowered, as far as it is known.
struct Symbol {
  // A constant gets its Prim when a node first uses it.
  Prim prim;
  Tensor constant;
  std::shared_ptr<const ListSymbol> list;
  // Of a handle: its shape, and its number among the variables and among the segment's inputs.
  Shape handle_shape;
  int variable = -1;
  int input = -1;
};

using Symbols = std::vector<Symbol>;

}  // namespace weft
