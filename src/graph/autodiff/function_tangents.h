#pragma once

// The tangents of the ops that run functions. Each runs its functions again, beside their tangents,
// and so is only for those that touch no state.

#include "graph/op/op_def.h"

namespace weft {

Values call_tangent(const Forward& op);
// For If and Case.
Values branch_tangent(const Forward& op);
Values loop_tangent(const Forward& op);

}  // namespace weft
