#include "graph/op/registry.h"

namespace weft {

std::span<const OpDef> assertion_ops();
std::span<const OpDef> functional_ops();
std::span<const OpDef> list_element_ops();
std::span<const OpDef> list_tensor_ops();
std::span<const OpDef> optional_ops();
std::span<const OpDef> ragged_variant_ops();
std::span<const OpDef> stack_ops();
std::span<const OpDef> switch_ops();
std::span<const OpDef> tensor_array_ops();

void add_control_ops(Registry& registry) {
  for (const auto family : {assertion_ops, functional_ops, list_element_ops, list_tensor_ops,
                            optional_ops, stack_ops, switch_ops, tensor_array_ops}) {
    registry.add(family());
  }
  registry.add(ragged_variant_ops());
}

}  // namespace weft
