#pragma once

#include "runtime/environment/environment.h"
#include "transforms/passes.h"

namespace weft {

// Prunes, inlines, rewrites, places and partitions, in the bodies of branches and loops too.
// Throws if the step needs a node that cannot run; one error lists all the unsupported ops.
FunctionRef make_step_graph(const Cutout& cutout, Environment& environment,
                            std::span<const Shape> feeds = {});
// The same short of placing, which a cluster's tasks do for themselves.
FunctionRef make_unplaced_graph(const Cutout& cutout, Environment& environment);

}  // namespace weft
