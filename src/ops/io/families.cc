#include "graph/registry.h"

namespace weft {

void add_io_ops(Registry&) {}

}  // namespace weft
