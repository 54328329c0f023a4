#pragma once

// Passes that have a step's backward pass compute values again, so that they need not be kept. They
// follow `rewrite`, which would merge the copies with their originals.

#include <span>

#include "graph/ir/node.h"

namespace weft {

// For the values inside the blocks that are marked for it.
std::shared_ptr<Function> recompute_blocks(std::shared_ptr<Function> function);

// Where several values follow cell by cell from one, as inside a GELU, keeps only that one. The
// copies fuse with the maps that read them, and cost less than the memory that they spare.
std::shared_ptr<Function> recompute_cheap_values(std::shared_ptr<Function> function);

// Marks blocks, from the first node on, until about `excess` fewer bytes are kept or all are
// marked. By node, `bytes` are those of its outputs, and `kept` those that wait for the backward
// pass.
void mark_blocks(Function& function, std::span<const double> bytes, std::span<const double> kept,
                 double excess);

}  // namespace weft
