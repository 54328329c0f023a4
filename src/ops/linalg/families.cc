#include "graph/op/registry.h"

namespace weft {
namespace linalg {

std::span<const OpDef> decomposition_ops();
std::span<const OpDef> least_squares_ops();
std::span<const OpDef> solver_ops();
std::span<const OpDef> tridiagonal_ops();

}  // namespace linalg

void add_linalg_ops(Registry& registry) {
  registry.add(linalg::decomposition_ops());
  registry.add(linalg::solver_ops());
  registry.add(linalg::least_squares_ops());
  registry.add(linalg::tridiagonal_ops());
}

}  // namespace weft
