#pragma once

#include "graph/registry.h"

namespace weft {

// Every op that weft has.
const Registry& builtin_ops();

}  // namespace weft
