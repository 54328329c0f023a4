#include "graph/build/successors.h"

#include "graph/build/builder.h"

namespace weft {
namespace {

// It saves looking up the name of every other node.
constexpr std::string_view succeeded_hint = "_succeeded";

}  // namespace

Node* succeed(Node& node, Node successor) {
  Node* const added = node.owner->add(std::move(successor));
  node.owner->graph->names.bind(added);
  set_attr(node.attrs, succeeded_hint, true);
  return added;
}

Node* latest(const Node& node) {
  const GraphState* const graph = node.owner->graph;
  const bool is_marked =
      graph && node.owner == &graph->main && find_attr(node.attrs, succeeded_hint);
  Node* const named = is_marked ? graph->names.find(node.name) : nullptr;
  // A file may have any hint.
  return named && named->outputs.size() == node.outputs.size() ? named : output_of(node).node;
}

}  // namespace weft
