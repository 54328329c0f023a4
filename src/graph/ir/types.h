#pragma once

#include "graph/ir/node.h"

namespace weft {

bool same_type(const TensorType& a, const TensorType& b);
// What is true of a value that has either type. Both have the same dtype.
TensorType common_type(const TensorType& a, const TensorType& b);
// What is true of a value that has both types. Where they conflict, `a` holds.
TensorType refined_type(const TensorType& a, const TensorType& b);

}  // namespace weft
