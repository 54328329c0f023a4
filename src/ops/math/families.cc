#include "graph/registry.h"

namespace weft {

void add_math_ops(Registry&) {}

}  // namespace weft
