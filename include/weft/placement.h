#pragma once

#include "weft/graph.h"

namespace weft {

// Like Graph::device, with the device that the variable asked for, if any.
Graph::Guard beside(const Variable& variable);

}  // namespace weft
