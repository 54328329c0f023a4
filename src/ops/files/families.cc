#include "graph/op/registry.h"

namespace weft {

std::span<const OpDef> checkpoint_ops();
std::span<const OpDef> whole_file_ops();

void add_files_ops(Registry& registry) {
  registry.add(checkpoint_ops());
  registry.add(whole_file_ops());
}

}  // namespace weft
