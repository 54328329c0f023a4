#include "graph/registry.h"

namespace weft {

void add_state_ops(Registry&) {}

}  // namespace weft
