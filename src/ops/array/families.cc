#include "graph/registry.h"

namespace weft {

std::span<const OpDef> fill_ops();
std::span<const OpDef> indexing_ops();
std::span<const OpDef> join_ops();
std::span<const OpDef> permutation_ops();
std::span<const OpDef> reshape_ops();
std::span<const OpDef> shape_ops();
std::span<const OpDef> slice_ops();

void add_array_ops(Registry& registry) {
  for (const auto family :
       {fill_ops, indexing_ops, join_ops, permutation_ops, reshape_ops, shape_ops, slice_ops}) {
    registry.add(family());
  }
}

}  // namespace weft
