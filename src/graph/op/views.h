#pragma once

#include <algorithm>

#include "graph/ir/node.h"

namespace weft {

// Whether the node gives the elements of its first input as they are, in another shape or order.
inline bool is_view(const Node& node) {
  constexpr std::string_view ops[] = {"Transpose", "Reshape", "ExpandDims", "Squeeze",
                                      "EnsureShape"};
  return std::ranges::count(ops, node.op_name) > 0;
}

}  // namespace weft
