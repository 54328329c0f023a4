#include "graph/op/registry.h"

namespace weft {

std::span<const OpDef> audio_ops();
std::span<const OpDef> csv_ops();
std::span<const OpDef> example_ops();
std::span<const OpDef> print_ops();
std::span<const OpDef> sequence_example_ops();
std::span<const OpDef> summary_ops();
std::span<const OpDef> tensor_bytes_ops();

void add_io_ops(Registry& registry) {
  registry.add(audio_ops());
  registry.add(csv_ops());
  registry.add(example_ops());
  registry.add(print_ops());
  registry.add(summary_ops());
  registry.add(tensor_bytes_ops());
  registry.add(sequence_example_ops());
}

}  // namespace weft
