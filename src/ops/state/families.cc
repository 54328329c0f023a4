#include "graph/registry.h"

namespace weft {

std::span<const OpDef> variable_ops();
std::span<const OpDef> variable_row_ops();

void add_state_ops(Registry& registry) {
  for (const auto family : {variable_ops, variable_row_ops}) registry.add(family());
}

}  // namespace weft
