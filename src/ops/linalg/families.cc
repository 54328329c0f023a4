#include "graph/registry.h"

namespace weft {

void add_linalg_ops(Registry&) {}

}  // namespace weft
