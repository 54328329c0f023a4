#pragma once

// What vmap falls back on.

#include "graph/batching/batch.h"
#include "graph/build/functional.h"

namespace weft {

// Adds a loop that runs `body` on one example after another, and stacks its results, which are
// tensors of these types.
Values loop_over_examples(const Batch& batch, const std::vector<Mapped>& inputs,
                          const std::vector<TensorType>& results, const BuildBody& body);

}  // namespace weft
