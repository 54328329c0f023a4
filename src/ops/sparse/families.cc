#include "graph/registry.h"

namespace weft {

void add_sparse_ops(Registry&) {}

}  // namespace weft
