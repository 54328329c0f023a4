#include "graph/op/registry.h"

namespace weft {
namespace spectral {

std::span<const OpDef> fourier_ops();

}  // namespace spectral

void add_spectral_ops(Registry& registry) { registry.add(spectral::fourier_ops()); }

}  // namespace weft
