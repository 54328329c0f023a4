// When a node that takes a reference as a value sees the variable.

#include "core/text.h"
#include "import/tensorflow/v1/reference_walk.h"

namespace weft::references {

void read_inputs(Walk& walk, Current& current, int first) {
  // A Merge runs without waiting for all its inputs.
  const bool waits = !current.node.op().ends_with("Merge");
  const bool in_loop = current.result.loop_depth > 0;
  const bool has_controls = current.data_inputs < current.node.input_size();
  std::vector<NodeDef*> reads;
  VariableSet read_variables;
  for (int i = first; i < current.data_inputs; ++i) {
    const std::optional<Reference> reference = walk.reference_at(current.sources[i]);
    if (!reference) continue;
    const VariableSet updated_by_others =
        current.updated_twice |
        (current.result.updated & ~walk.visited(current.sources[i]).updated);
    const bool is_late = (updated_by_others & reference->variables).any() ||
                         (!reference->is_alias && (has_controls || in_loop));
    if (reference->has_value && !(waits && is_late)) continue;
    reads.push_back(&walk.add(current.node, cat("read_", i), ""));
    make_read(*reads.back(), *reference);
    current.node.set_input(i, reads.back()->name());
    read_variables |= reference->variables;
  }
  if (reads.empty() || !waits) return;

  // Waiting for other inputs than these would stop a feed from replacing them.
  std::vector<std::string> awaited;
  for (const Source& source : current.sources) {
    if (source.is_control || in_loop || (walk.visited(source).updated & read_variables).any())
      awaited.push_back(walk.worker_name(source));
  }
  if (awaited.empty()) return;
  NodeDef& gate = walk.add(current.node, "ready", "NoOp");
  for (const std::string& name : awaited) wait_for(gate, name);
  for (NodeDef* read : reads) wait_for(*read, gate.name());
}

}  // namespace weft::references
