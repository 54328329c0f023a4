#pragma once

#include "runtime/environment/environment.h"
#include "transforms/passes.h"

namespace weft {

// Has a training step recompute what it was asked to, what is cheaper to recompute than to keep,
// and as much more as it takes to stay within the memory limit with feeds of about these shapes.
std::shared_ptr<Function> fit_to_memory(std::shared_ptr<Function> function,
                                        std::span<const Shape> feeds,
                                        const Environment& environment);

// Whether the sizes of its feeds decide how much the step recomputes.
bool trains_under_limit(const Cutout& cutout, const Environment& environment);

}  // namespace weft
