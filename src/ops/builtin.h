#pragma once

#include "graph/op/registry.h"

namespace weft {

// Every op that weft has.
const Registry& builtin_ops();

}  // namespace weft
