#pragma once

#include "graph/ir/node.h"

namespace weft {

// `error` with the node's op, name and line, and a line for each input. `inputs` are the types
// that they had when it happened, if not the static ones. An error that names a node is kept.
Error blame(const Node& node, const Error& error, std::span<const TensorType> inputs = {});

}  // namespace weft
