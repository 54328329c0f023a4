#include "graph/op/registry.h"

namespace weft {
namespace random {

std::span<const OpDef> gamma_ops();
std::span<const OpDef> sampling_ops();

}  // namespace random

void add_random_ops(Registry& registry) {
  registry.add(random::gamma_ops());
  registry.add(random::sampling_ops());
}

}  // namespace weft
