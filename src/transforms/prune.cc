#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "transforms/passes.h"

namespace weft {

Cutout whole(const Function& function) {
  Cutout cutout{{}, function.results, function.effects};
  for (Node* parameter : function.parameters) cutout.parameters.push_back({parameter, 0});
  return cutout;
}

std::vector<const Node*> needed_nodes(const Cutout& cutout) {
  const absl::flat_hash_set<Output> given(cutout.parameters.begin(), cutout.parameters.end());
  absl::flat_hash_set<const Node*> seen;
  std::vector<const Node*> needed;
  const auto need = [&](Node* node) {
    // There is nothing to wait for in an input that is fed.
    const bool is_input = node->is("Placeholder") || node->is("_Arg");
    if (!(is_input && given.contains(Output{node, 0})) && seen.insert(node).second)
      needed.push_back(node);
  };
  const auto need_all = [&](std::span<const Output> values, std::span<Node* const> effects) {
    for (const Output& value : values) {
      if (!given.contains(value)) need(value.node);
    }
    std::ranges::for_each(effects, need);
  };
  need_all(cutout.results, cutout.effects);
  for (std::size_t i = 0; i < needed.size(); ++i)
    need_all(needed[i]->inputs, needed[i]->control_inputs);
  std::ranges::sort(needed, {}, &Node::id);
  return needed;
}

std::shared_ptr<Function> prune(Function&& function) {
  std::vector<Node*> roots = function.effects;
  roots.insert(roots.end(), function.parameters.begin(), function.parameters.end());
  for (const Output& result : function.results) roots.push_back(result.node);
  const std::vector<bool> is_needed = ancestors(function, roots);

  std::vector<int> ids;
  for (const Node& node : function.nodes) {
    if (is_needed[node.id]) ids.push_back(node.id);
  }
  return rearranged(std::move(function), ids);
}

std::shared_ptr<Function> rearranged(Function&& function, std::span<const int> ids) {
  auto result = std::make_shared<Function>();
  result->name = function.name;
  result->parameters = function.parameters;
  result->results = function.results;
  result->effects = function.effects;
  if (ids.size() == function.nodes.size() && std::ranges::is_sorted(ids)) {
    result->nodes.swap(function.nodes);
    for (Node& node : result->nodes) node.owner = result.get();
    return result;
  }
  std::vector<Node*> moved(function.nodes.size());
  const auto follow = [&](std::vector<Output>& values, std::vector<Node*>& nodes) {
    for (Output& value : values) value.node = moved[value.node->id];
    for (Node*& node : nodes) node = moved[node->id];
  };
  for (const int id : ids) {
    Node& node = function.nodes[id];
    follow(node.inputs, node.control_inputs);
    moved[id] = result->add(std::move(node));
  }
  follow(result->results, result->effects);
  for (Node*& parameter : result->parameters) parameter = moved[parameter->id];
  return result;
}

}  // namespace weft
