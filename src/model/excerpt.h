#pragma once

// The part of a model that its signatures need, as a graph of its own.

#include <map>
#include <string>
#include <vector>

#include "graph/build/builder.h"
#include "weft/model.h"

namespace weft {

struct Excerpt {
  Graph graph;
  Signatures signatures;
  // From the path of each of the model's assets to its name.
  std::map<std::string, std::string> assets;

  // The name of the asset whose path `value` is, or null.
  const std::string* asset_in(const Tensor& value) const;
};

// For Excerpt::assets.
std::map<std::string, std::string> assets_in(const Graph& graph);

// An input that no signature computes becomes a placeholder. Throws if a signature needs another
// placeholder.
Excerpt excerpt_of(const Model& model);
// The same with calls inlined.
Excerpt inlined_excerpt_of(const Model& model);
// That again, with inputs and outputs that are nodes named after their keys,
// the default signature's first.
Excerpt flat_excerpt_of(const Model& model);

// The nodes of `main`, and of the functions that it calls, however deep.
std::vector<Node*> all_nodes(Function& main);

// An empty graph that has the ops of `source`, and may refer to its functions.
Graph sibling_graph(const Graph& source);

// Adds a node whose name is claimed already.
Node* append_node(GraphState& graph, Node node);

}  // namespace weft
