#pragma once

#include <string_view>

#include "graph/build/builder.h"
#include "support/graph_text.h"
#include "support/scratch_folder.h"
#include "weft/graph_io.h"

namespace weft::test {

inline Graph imported(std::string_view text, Graph into = Graph()) {
  const ScratchFolder folder;
  return read_graph(folder.write("graph.pbtxt", text), std::move(into));
}

inline Node& node_of(const Graph& graph, std::string_view name) {
  return *GraphAccess::node(graph.node(name));
}

// Empty if the node has none.
inline std::string defect_of(const Node& node) { return node.defect ? node.defect->what() : ""; }

inline const Function& callee_of(const Node& call) { return *call.attr<FunctionRef>("f"); }

}  // namespace weft::test
