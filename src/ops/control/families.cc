#include "graph/registry.h"

namespace weft {

void add_control_ops(Registry&) {}

}  // namespace weft
