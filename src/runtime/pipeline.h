#pragma once

#include "runtime/environment.h"
#include "transforms/passes.h"

namespace weft {

// Prunes, inlines, rewrites, places and partitions, in the bodies of branches and loops too.
// Throws if the step needs a node that cannot run; one error lists all the unsupported ops.
FunctionRef make_step_graph(const Cutout& cutout, Environment& environment);

}  // namespace weft
