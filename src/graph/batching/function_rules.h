#pragma once

// vmap's rules for the ops that hold functions.

#include "graph/op/op_def.h"

namespace weft {

// It is inlined, so no hint about the call as a whole outlives it.
Values batch_call(const Batching& op);
// For If and Case.
Values batch_branches(const Batching& op);
Values batch_loop(const Batching& op);
// For Identity and its like. An IdentityN may hold a custom gradient.
Values batch_copy(const Batching& op);

}  // namespace weft
