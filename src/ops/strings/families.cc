#include "graph/registry.h"

namespace weft {

void add_strings_ops(Registry&) {}

}  // namespace weft
