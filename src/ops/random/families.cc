#include "graph/registry.h"

namespace weft {

void add_random_ops(Registry&) {}

}  // namespace weft
