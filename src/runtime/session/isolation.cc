#include "runtime/session/isolation.h"

#include <algorithm>
#include <set>

#include "graph/op/blame.h"
#include "graph/op/registry.h"
#include "runtime/environment/environment.h"
#include "runtime/session/session_access.h"
#include "runtime/session/session_state.h"

namespace weft {
namespace {

// Those in functions too.
std::vector<const Node*> nodes_run_by(const Cutout& cutout) {
  std::vector<const Node*> nodes = needed_nodes(cutout);
  std::set<const Function*> seen;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    for (const FunctionRef& function : functions_of(*nodes[i])) {
      if (!seen.insert(function.get()).second) continue;
      for (const Node* inner : needed_nodes(whole(*function))) nodes.push_back(inner);
    }
  }
  std::erase_if(nodes, [](const Node* node) { return !node->op || node->defect; });
  return nodes;
}

bool leaves_a_trace(const Node* node) {
  const Purity purity = node->op->def.purity;
  if (purity == Purity::reads_state) return find_attr(node->attrs, "seed2") != nullptr;
  return purity == Purity::changes_state && node->op->def.role == Role::compute &&
         std::ranges::any_of(node->inputs, [](const Output& input) {
           return input.type().dtype == DType::resource;
         });
}

}  // namespace

std::optional<Session> isolate(const Session& session, const Cutout& cutout) {
  const std::vector<const Node*> nodes = nodes_run_by(cutout);
  if (std::ranges::none_of(nodes, leaves_a_trace)) return std::nullopt;

  std::vector<Node*> variables, tables;
  for (const Node* node : nodes) {
    if (node->op->def.purity != Purity::names_resource) continue;
    if (!node->is("VarHandleOp") && !find_attr(node->attrs, "key_dtype"))
      throw blame(*node, Error(Code::invalid_argument, "cannot be copied for an isolated step"));
    (node->is("VarHandleOp") ? variables : tables).push_back(&node->owner->nodes[node->id]);
  }
  const Session copy = blank_session_like(session);
  const Tensors values = snapshot_variables(handles_of(session, variables));
  const Tensors copied_variables = handles_of(copy, variables);
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (values[i]) store_behind(copied_variables[i], {values[i]});
  }
  const Tensors own_tables = handles_of(session, tables), copied_tables = handles_of(copy, tables);
  for (std::size_t i = 0; i < tables.size(); ++i) {
    if (Tensors entries = entries_behind(own_tables[i]); !entries.empty())
      store_behind(copied_tables[i], std::move(entries));
  }
  environment_of(copy).set_run_counts(environment_of(session).run_counts());
  return copy;
}

}  // namespace weft
