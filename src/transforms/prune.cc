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

  auto pruned = std::make_shared<Function>();
  if (std::ranges::count(is_needed, false) == 0) {
    pruned->nodes.swap(function.nodes);
    for (Node& node : pruned->nodes) node.owner = pruned.get();
    pruned->name = function.name;
    pruned->parameters = function.parameters;
    pruned->results = function.results;
    pruned->effects = function.effects;
    return pruned;
  }
  std::vector<Node*> moved(function.nodes.size());
  const auto follow = [&](std::vector<Output>& values, std::vector<Node*>& nodes) {
    for (Output& value : values) value.node = moved[value.node->id];
    for (Node*& node : nodes) node = moved[node->id];
  };
  for (Node& node : function.nodes) {
    const int id = node.id;
    if (!is_needed[id]) continue;
    follow(node.inputs, node.control_inputs);
    moved[id] = pruned->add(std::move(node));
  }
  pruned->name = function.name;
  pruned->results = function.results;
  pruned->effects = function.effects;
  follow(pruned->results, pruned->effects);
  for (const Node* parameter : function.parameters)
    pruned->parameters.push_back(moved[parameter->id]);
  return pruned;
}

}  // namespace weft
