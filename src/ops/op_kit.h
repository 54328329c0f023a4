#pragma once

// What a file of op definitions needs.

#include <span>

#include "graph/build/backward.h"
#include "graph/op/host_call.h"
#include "graph/op/lowering.h"
#include "graph/op/op_def.h"
#include "weft/ops/array.h"
#include "weft/ops/math.h"

namespace weft {

using OpFamily = std::span<const OpDef>;

}  // namespace weft
