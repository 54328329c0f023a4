#include "weft/recompute.h"

#include "core/text.h"
#include "graph/build/function_copy.h"
#include "graph/ir/recomputation.h"

namespace weft {

Values recompute(const std::function<Values(const Values&)>& block, const Values& inputs) {
  require(!inputs.empty(), "recompute needs at least one input");
  GraphState& graph = GraphAccess::state(inputs[0].graph());
  Function& function = current_function(graph);
  const std::size_t first = function.nodes.size();
  Values results = block(inputs);
  const std::string name = graph.names.claim("recomputed");
  for (std::size_t id = first; id < function.nodes.size(); ++id) {
    Node& node = function.nodes[id];
    if (recomputed_block_of(node).empty()) set_attr(node.attrs, recomputed_block_hint, name);
  }
  return results;
}

}  // namespace weft
