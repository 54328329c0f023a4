#include "graph/op/registry.h"

namespace weft {

std::span<const OpDef> bincount_ops();
std::span<const OpDef> csr_ops();
std::span<const OpDef> edit_distance_ops();
std::span<const OpDef> ragged_ops();
std::span<const OpDef> set_ops();
std::span<const OpDef> sparse_count_ops();
std::span<const OpDef> sparse_cross_ops();
std::span<const OpDef> sparse_rearrangement_ops();
std::span<const OpDef> sparse_reduction_ops();
std::span<const OpDef> sparse_segment_ops();
std::span<const OpDef> sparse_union_ops();
std::span<const OpDef> sparse_with_dense_ops();

void add_sparse_ops(Registry& registry) {
  for (const auto family : {csr_ops, ragged_ops, set_ops, sparse_cross_ops,
                            sparse_rearrangement_ops, sparse_segment_ops, sparse_with_dense_ops}) {
    registry.add(family());
  }
  registry.add(bincount_ops());
  registry.add(edit_distance_ops());
  registry.add(sparse_count_ops());
  registry.add(sparse_reduction_ops());
  registry.add(sparse_union_ops());
}

}  // namespace weft
