#include "graph/registry.h"

namespace weft {

void add_image_ops(Registry&) {}

}  // namespace weft
