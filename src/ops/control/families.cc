#include "graph/registry.h"

namespace weft {

std::span<const OpDef> functional_ops();
std::span<const OpDef> switch_ops();

void add_control_ops(Registry& registry) {
  for (const auto family : {functional_ops, switch_ops}) registry.add(family());
}

}  // namespace weft
