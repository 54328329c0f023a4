#include "graph/registry.h"

namespace weft {

std::span<const OpDef> activation_ops();

void add_nn_ops(Registry& registry) {
  for (const auto family : {activation_ops}) registry.add(family());
}

}  // namespace weft
