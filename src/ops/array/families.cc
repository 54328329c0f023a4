#include "graph/op/registry.h"

namespace weft {

std::span<const OpDef> block_ops();
std::span<const OpDef> buffer_ops();
std::span<const OpDef> diagonal_ops();
std::span<const OpDef> fill_ops();
std::span<const OpDef> indexing_ops();
std::span<const OpDef> join_ops();
std::span<const OpDef> padding_ops();
std::span<const OpDef> partition_ops();
std::span<const OpDef> permutation_ops();
std::span<const OpDef> quantization_ops();
std::span<const OpDef> quantized_integer_ops();
std::span<const OpDef> reshape_ops();
std::span<const OpDef> search_ops();
std::span<const OpDef> shape_ops();
std::span<const OpDef> slice_at_ops();
std::span<const OpDef> slice_ops();

void add_array_ops(Registry& registry) {
  for (const auto family : {block_ops, diagonal_ops, fill_ops, indexing_ops, join_ops, padding_ops,
                            partition_ops, permutation_ops, quantization_ops, reshape_ops,
                            search_ops, shape_ops, slice_at_ops, slice_ops}) {
    registry.add(family());
  }
  registry.add(buffer_ops());
  registry.add(quantized_integer_ops());
}

}  // namespace weft
