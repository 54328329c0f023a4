// Pruning inside branches and loops: above all, of what they save for a gradient that the step does
// not ask for.

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "graph/build/builder.h"
#include "graph/build/functional.h"
#include "graph/ir/hints.h"
#include "graph/op/function_signature.h"
#include "transforms/passes.h"

namespace weft {
namespace {

template <class T>
std::vector<T> chosen(const std::vector<T>& all, const std::vector<bool>& is_kept) {
  std::vector<T> kept;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (is_kept[i]) kept.push_back(all[i]);
  }
  return kept;
}

// A function's changes of state happen whichever results are used, but for a TensorFlow 1 loop's.
Cutout with_changes_as_effects(const Node& caller, const Function& function) {
  Cutout cutout = whole(function);
  if (find_attr(caller.attrs, converted_loop_hint)) return cutout;
  for (const Node* node : needed_nodes(cutout)) {
    const bool changes = !node->op || node->op->def.purity == Purity::changes_state;
    if (changes && touches_state(*node)) cutout.effects.push_back(const_cast<Node*>(node));
  }
  return cutout;
}

// Adds the variables that the condition, the effects and those in `is_needed` depend on.
void complete_variables(const Cutout& condition, const Cutout& body, std::vector<bool>& is_needed) {
  absl::flat_hash_map<const Node*, std::size_t> variable_of;
  std::vector<const Node*> pending{condition.results[0].node};
  for (const Cutout* part : {&condition, &body}) {
    pending.insert(pending.end(), part->effects.begin(), part->effects.end());
    for (std::size_t i = 0; i < is_needed.size(); ++i) variable_of[part->parameters[i].node] = i;
  }
  for (const Output& parameter : chosen(body.parameters, is_needed)) {
    pending.push_back(parameter.node);
  }
  absl::flat_hash_set<const Node*> seen;
  while (!pending.empty()) {
    const Node* node = pending.back();
    pending.pop_back();
    if (!seen.insert(node).second) continue;
    if (const auto found = variable_of.find(node); found != variable_of.end()) {
      is_needed[found->second] = true;
      pending.push_back(body.results[found->second].node);
    }
    for (const Output& input : node->inputs) pending.push_back(input.node);
    pending.insert(pending.end(), node->control_inputs.begin(), node->control_inputs.end());
  }
}

class Narrower {
 public:
  Narrower(const Registry& registry, std::size_t node_count)
      : registry_(registry), node_count_(node_count) {}

  // `is_used` becomes which outputs are left.
  void narrow(Node& node, std::vector<bool>& is_used) {
    if (are_all(is_used)) return;
    node.op->def.role == Role::loop ? narrow_loop(node, is_used) : narrow_branches(node, is_used);
    node.outputs = chosen(node.outputs, is_used);
    set_attr(node.attrs, node.op->def.role == Role::loop ? "T" : "Tout", dtypes_of(node.outputs));
    set_attr(node.attrs, "output_shapes", shapes_of(node.outputs));
  }

 private:
  static bool are_all(const std::vector<bool>& flags) {
    return std::ranges::count(flags, false) == 0;
  }

  FunctionRef copy(const Cutout& cutout, const Function& original) {
    const auto function = inline_calls(cutout, nullptr, registry_, node_count_);
    function->name = original.name;
    return function;
  }

  void narrow_branches(Node& node, const std::vector<bool>& is_used) {
    std::vector<FunctionRef> branches = producing_functions(node);
    for (FunctionRef& branch : branches) {
      Cutout cutout = with_changes_as_effects(node, *branch);
      cutout.results = chosen(cutout.results, is_used);
      branch = copy(cutout, *branch);
    }
    if (node.op->def.role == Role::select)
      return set_attr(node.attrs, "branches", make_attr(branches));
    set_attr(node.attrs, "then_branch", make_attr(branches[0]));
    set_attr(node.attrs, "else_branch", make_attr(branches[1]));
  }

  void narrow_loop(Node& node, std::vector<bool>& is_used) {
    const FunctionRef test = node.attr<FunctionRef>("cond");
    const FunctionRef step = node.attr<FunctionRef>("body");
    Cutout condition = whole(*test);
    Cutout body = with_changes_as_effects(node, *step);
    complete_variables(condition, body, is_used);
    if (are_all(is_used)) return;
    condition.parameters = chosen(condition.parameters, is_used);
    body.parameters = chosen(body.parameters, is_used);
    body.results = chosen(body.results, is_used);
    node.inputs = chosen(node.inputs, is_used);
    set_attr(node.attrs, "cond", make_attr(copy(condition, *test)));
    set_attr(node.attrs, "body", make_attr(copy(body, *step)));
  }

  const Registry& registry_;
  std::size_t node_count_;
};

bool can_narrow(const Node& node) {
  return !node.defect && runs_functions(node) && node.op->def.role != Role::call;
}

}  // namespace

void drop_unused_outputs(Function& function, const Registry& registry, std::size_t node_count) {
  if (std::ranges::none_of(function.nodes, can_narrow)) return;
  std::vector<bool> is_needed(function.nodes.size());
  absl::flat_hash_set<Output> used;
  const auto use = [&](const std::vector<Output>& values, const std::vector<Node*>& effects) {
    for (const Output& value : values) is_needed[value.node->id] = true;
    for (const Node* effect : effects) is_needed[effect->id] = true;
    used.insert(values.begin(), values.end());
  };
  use(function.results, function.effects);

  Narrower narrower(registry, node_count);
  absl::flat_hash_map<Output, int> new_index;
  for (auto node = function.nodes.rbegin(); node != function.nodes.rend(); ++node) {
    if (!is_needed[node->id]) continue;
    if (can_narrow(*node)) {
      std::vector<bool> is_used;
      for (int i = 0; i < std::ssize(node->outputs); ++i) {
        is_used.push_back(used.contains(Output{&*node, i}));
      }
      narrower.narrow(*node, is_used);
      for (int i = 0, next = 0; i < std::ssize(is_used); ++i) {
        if (is_used[i]) new_index[Output{&*node, i}] = next++;
      }
    }
    use(node->inputs, node->control_inputs);
  }

  const auto renumber = [&](std::vector<Output>& values) {
    for (Output& value : values) {
      if (const auto found = new_index.find(value); found != new_index.end())
        value.index = found->second;
    }
  };
  for (Node& node : function.nodes) renumber(node.inputs);
  renumber(function.results);
}

}  // namespace weft
