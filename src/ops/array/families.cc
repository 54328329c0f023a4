#include "graph/registry.h"

namespace weft {

void add_array_ops(Registry&) {}

}  // namespace weft
