#include "graph/build/successors.h"

#include <algorithm>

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

void follow_inputs(Node& node) {
  const auto has_moved = [](const Node* input) { return is_succeeded(*input); };
  if (is_succeeded(node) || (std::ranges::none_of(node.inputs, has_moved, &Output::node) &&
                             std::ranges::none_of(node.control_inputs, has_moved)))
    return;
  Node copy = node;
  for (Output& input : copy.inputs) input.node = latest(*input.node);
  for (Node*& input : copy.control_inputs) input = latest(*input);
  succeed(node, std::move(copy));
}

void follow_in_records(GraphState& graph) {
  for (VariableRecord& variable : graph.variables) {
    variable.handle = latest(*variable.handle);
    if (variable.initializer) variable.initializer = latest(*variable.initializer);
  }
  for (NodeSettings& settings : graph.settings) {
    for (Node*& effect : settings.after) effect = latest(*effect);
  }
}

}  // namespace weft
