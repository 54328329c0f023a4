#pragma once

// The gradients of the ops that run functions. Each gives the node further outputs, for the values
// that its gradient needs. A step that does not use those leaves them out.

#include "graph/build/backward.h"

namespace weft {

Values call_gradient(const Backward& op);
// For If and Case.
Values branch_gradient(const Backward& op);
Values loop_gradient(const Backward& op);

}  // namespace weft
