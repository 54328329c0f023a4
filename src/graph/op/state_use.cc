#include "graph/op/state_use.h"

#include <algorithm>
#include <set>

#include "graph/op/function_signature.h"
#include "graph/op/registry.h"

namespace weft {
namespace {

bool holds_within(const Node& node, bool (*holds)(const Node&)) {
  return node.op->def.role != Role::compute &&
         std::ranges::any_of(functions_of(node), [&](const FunctionRef& body) {
           return std::ranges::any_of(body->nodes, holds);
         });
}

bool may_be_variable(const Output& value) {
  if (value.type().dtype != DType::resource) return false;
  const Node& source = *through_identities(value).node;
  const bool is_named = source.op && source.op->def.purity == Purity::names_resource;
  return !is_named || source.is("VarHandleOp") || source.op_name.starts_with("Mutable");
}

}  // namespace

bool uses_variables(const Node& node) {
  if (!node.op) return false;
  const OpDef& def = node.op->def;
  if (def.role != Role::compute) return holds_within(node, uses_variables);
  return def.purity >= Purity::reads_state && !node.op_name.starts_with("Queue") &&
         std::ranges::any_of(node.inputs, may_be_variable);
}

std::vector<Output> changed_handles(const Node& node) {
  std::vector<Output> handles;
  if (!node.op) return handles;
  if (!runs_functions(node)) {
    for (const Output& input : node.inputs) {
      if (node.op->def.purity == Purity::changes_state && may_be_variable(input))
        handles.push_back(through_identities(input));
    }
    return handles;
  }
  for (const FunctionRef& body : producing_functions(node)) {
    std::set<const Node*> changed;
    for (const Node& inner : body->nodes) {
      for (const Output& handle : changed_handles(inner)) changed.insert(handle.node);
    }
    for (std::size_t i = 0; i < body->parameters.size(); ++i) {
      if (changed.contains(body->parameters[i]))
        handles.push_back(through_identities(node.inputs[selector_count(node) + i]));
    }
  }
  return handles;
}

bool may_wait(const Node& node) {
  return node.op && (node.op->def.start || holds_within(node, may_wait));
}

}  // namespace weft
