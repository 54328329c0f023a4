#include "model/weight_calls.h"

#include <algorithm>

#include "graph/build/successors.h"
#include "model/excerpt.h"
#include "transforms/open_calls.h"

namespace weft {

bool calls_saver(const Node& node) {
  if (node.defect || !is_call(node)) return false;
  return std::ranges::any_of(
      all_nodes(const_cast<Function&>(*node.attr<FunctionRef>("f"))),
      [](const Node* inner) { return inner->is("SaveV2") || inner->is("RestoreV2"); });
}

void open_weight_calls(GraphState& graph, absl::FunctionRef<bool(const Node&)> uses_weights) {
  std::vector<Node*> calls;
  for (Node& node : graph.main.nodes) {
    if (is_call(node) && !is_succeeded(node) && uses_weights(node) && !calls_saver(node))
      calls.push_back(&node);
  }
  for (const Node* first : calls) {
    Node& call = *latest(*first);
    open_call(call, *inside_of(call, graph.registry));
  }
}

}  // namespace weft
