#pragma once

// What a file of op definitions needs.

#include <span>

#include "graph/backward.h"
#include "graph/host_call.h"
#include "graph/lowering.h"
#include "graph/op_def.h"
#include "weft/ops/array.h"
#include "weft/ops/math.h"

namespace weft {

using OpFamily = std::span<const OpDef>;

}  // namespace weft
