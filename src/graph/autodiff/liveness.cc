#include "graph/autodiff/liveness.h"

#include <algorithm>

#include "graph/build/builder.h"
#include "graph/op/function_signature.h"

namespace weft {
namespace {

// More than these become one, which keeps the work linear.
constexpr std::size_t max_conditions = 32;

Role role_of(const Node& node) {
  return node.op && !node.defect ? node.op->def.role : Role::compute;
}

Output whole(const Node& node) { return output_of(node); }

}  // namespace

Liveness::Liveness(const Function& function) {
  if (std::ranges::count(function.nodes, Role::fork, role_of) == 0) return;
  for (const Node& node : function.nodes) {
    const Role role = role_of(node);
    const bool is_always_alive = role == Role::trigger || role == Role::parameter;
    conditions_.push_back(is_always_alive      ? none_
                          : role == Role::join ? of_merge(node)
                                               : of_node(node));
  }
}

bool Liveness::may_be_dead(const Node& node) const {
  return !conditions_.empty() && (role_of(node) == Role::fork || !conditions_[node.id]->empty());
}

bool Liveness::follows(const Node& node, Output input) const {
  return !may_be_dead(node) || role_of(node) == Role::join ||
         std::ranges::includes(*of_output(input), *conditions_[node.id]);
}

Liveness::Conditions Liveness::of_output(Output output) const {
  const Conditions& base = conditions_[output.node->id];
  if (role_of(*output.node) != Role::fork) return base;
  const auto side = std::make_shared<std::set<Condition>>(*base);
  side->emplace(through_identities(output.node->inputs[1]), output.index);
  return side;
}

Liveness::Conditions Liveness::of_node(const Node& node) const {
  Conditions all = none_;
  const auto add = [&](const Conditions& more) {
    if (all == more || std::ranges::includes(*all, *more)) return;
    const auto both = std::make_shared<std::set<Condition>>(*all);
    both->insert(more->begin(), more->end());
    all = both->size() == more->size() ? more : both;
  };
  for (const Output& input : node.inputs) add(of_output(input));
  for (const Node* input : node.control_inputs) add(conditions_[input->id]);
  if (all->size() <= max_conditions) return all;
  return std::make_shared<std::set<Condition>>(std::set{Condition(whole(node), is_alive)});
}

// A Merge of both sides of one predicate needs only what they have in common.
Liveness::Conditions Liveness::of_merge(const Node& node) const {
  std::vector<Conditions> inputs;
  for (const Output& input : node.inputs) inputs.push_back(of_output(input));
  if (inputs.empty()) return none_;
  const auto common = std::make_shared<std::set<Condition>>(*inputs[0]);
  for (const Conditions& input : inputs) {
    std::erase_if(*common, [&](const Condition& each) { return !input->contains(each); });
  }
  std::set<Condition> sides;
  for (const Conditions& input : inputs) {
    std::vector<Condition> own;
    std::ranges::set_difference(*input, *common, std::back_inserter(own));
    if (own.empty()) return common;
    if (own.size() > 1 || own[0].second == is_alive) continue;
    if (sides.contains({own[0].first, 1 - own[0].second})) return common;
    sides.insert(own[0]);
  }
  common->emplace(whole(node), is_alive);
  return common;
}

// The fallback waits for `value`, since TensorFlow's Merge takes whichever comes first.
Values alive_or(const Value& value, const std::function<Value()>& fallback) {
  Graph graph = value.graph();
  const Effect settled = [&] {
    const auto after = graph.after({value});
    return graph.effect("ControlTrigger", {});
  }();
  const Value other = [&] {
    const auto after = graph.after({settled});
    return fallback();
  }();
  return apply("Merge", {value, other});
}

}  // namespace weft
