#include "graph/batching/variation.h"

#include <algorithm>
#include <set>

#include "graph/autodiff/saved_gradient.h"
#include "graph/batching/batch.h"
#include "graph/op/function_signature.h"
#include "graph/op/registry.h"

namespace weft {
namespace {

// All examples have the same shapes, and their lists the same lengths.
bool only_measures(const Node& node) {
  if (node.op->def.reads_only_shapes) return node.outputs[0].dtype != DType::variant;
  return node.is("TensorListLength") || node.is("TensorListElementShape");
}

Mask either(Mask a, const Mask& b) {
  for (std::size_t i = 0; i < a.size(); ++i) a[i] = a[i] || b[i];
  return a;
}

bool has_handle(const Node& node) {
  const auto is_handle = [](const TensorType& type) { return type.dtype == DType::resource; };
  return std::ranges::any_of(node.inputs, is_handle, &Output::type) ||
         std::ranges::any_of(node.outputs, is_handle);
}

}  // namespace

Mask Variation::of_outputs(const Node& node, const Mask& inputs) {
  if (!node.op || node.defect) throw NeedsLoop();
  const std::size_t count = node.outputs.size();
  if (!any_set(inputs) && !draws(node)) return Mask(count);
  if (node.op->def.role == Role::loop) return of_loop(node, inputs);
  if (runs_functions(node)) {
    const int first = selector_count(node);
    Mask outputs(count, first > 0 && inputs[0]);
    for (const FunctionRef& function : producing_functions(node))
      outputs = either(outputs, of_results(*function, {inputs.begin() + first, inputs.end()}));
    return outputs;
  }
  if (!node.is("IdentityN")) return Mask(count, !only_measures(node));
  Mask outputs = inputs;
  if (has_own_gradient(node)) outputs[0] = true;
  return outputs;
}

Mask Variation::of_loop(const Node& node, Mask variables) {
  const Function& body = *node.attr<FunctionRef>("body");
  for (Mask before; before != variables;) {
    before = variables;
    variables = either(variables, of_results(body, variables));
    if (!of_results(*node.attr<FunctionRef>("cond"), variables)[0]) continue;
    for (int i = 0; i < std::ssize(variables); ++i) {
      if (forwarded_parameter(body, i) != i) variables[i] = true;
    }
  }
  return variables;
}

const Mask& Variation::of_results(const Function& function, const Mask& parameters) {
  const std::pair key{&function, parameters};
  if (const auto found = results_.find(key); found != results_.end()) return found->second;
  std::vector<Mask> outputs(function.nodes.size());
  for (std::size_t i = 0; i < parameters.size(); ++i)
    outputs[function.parameters[i]->id] = Mask(1, parameters[i]);
  const auto mask_of = [&](const std::vector<Output>& values) {
    Mask mask;
    for (const Output& value : values) mask.push_back(outputs[value.node->id][value.index]);
    return mask;
  };
  for (const Node& node : function.nodes) {
    if (outputs[node.id].empty()) outputs[node.id] = of_outputs(node, mask_of(node.inputs));
  }
  return results_[key] = mask_of(function.results);
}

bool Variation::draws(const Node& node) {
  if (!node.op || node.defect) throw NeedsLoop();
  if (!runs_functions(node)) {
    const Purity purity = node.op->def.purity;
    if (purity == Purity::reads_state) return find_attr(node.attrs, "seed2") != nullptr;
    return purity == Purity::changes_state && !node.outputs.empty();
  }
  return std::ranges::any_of(functions_of(node), [&](const FunctionRef& function) {
    const auto [entry, is_new] = draws_.try_emplace(function.get(), false);
    if (is_new) {
      entry->second =
          std::ranges::any_of(function->nodes, [&](const Node& inner) { return draws(inner); });
    }
    return entry->second;
  });
}

bool changes(const Function& function, Changes what) {
  std::vector<const Function*> pending{&function};
  std::set<const Function*> seen;
  while (!pending.empty()) {
    const Function& next = *pending.back();
    pending.pop_back();
    for (const Node& node : next.nodes) {
      if (!node.op) return true;
      if (runs_functions(node)) {
        for (const FunctionRef& inner : functions_of(node)) {
          if (seen.insert(inner.get()).second) pending.push_back(inner.get());
        }
      } else if (node.op->def.purity == Purity::changes_state) {
        if (what == Changes::anything || has_handle(node)) return true;
      }
    }
  }
  return false;
}

}  // namespace weft
