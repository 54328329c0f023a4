#include "model/saved_resources.h"

#include <algorithm>

#include "graph/ir/hints.h"
#include "graph/state/resources.h"
#include "model/hints.h"
#include "runtime/session/session_state.h"

namespace weft {
namespace {

// Variables and tables do not share names.
using ResourceKey = std::pair<bool, std::string>;

ResourceKey key_of(const Node& node) { return {node.is("VarHandleOp"), resource_name(node)}; }

bool holds_weights(const Node& node) {
  if (node.defect || node.op->def.purity != Purity::names_resource) return false;
  const std::string* name = hint_of(node, variable_name_hint);
  const bool is_temporary = name && name->empty();
  return node.is("VarHandleOp") ? !is_temporary : find_attr(node.attrs, "key_dtype") != nullptr;
}

bool fills_table(const Node* node) {
  return node->op_name.starts_with("InitializeTable") || node->is("LookupTableImportV2");
}

// A node of the main function that names the same resource as a node of any function.
Node* add_twin(const Node& original, GraphState& graph) {
  Node twin = original;
  twin.name = graph.names.claim(original.name);
  twin.control_inputs.clear();
  if (key_of(twin) != key_of(original)) set_attr(twin.attrs, "shared_name", original.name);
  return append_node(graph, std::move(twin));
}

std::vector<SavedResource> find_resources(const std::vector<Node*>& nodes, GraphState& graph) {
  std::vector<SavedResource> resources;
  std::map<ResourceKey, std::size_t> positions;
  for (Node* node : nodes) {
    if (!holds_weights(*node)) continue;
    const bool is_in_function = node->owner != &graph.main;
    const auto [position, is_new] = positions.emplace(key_of(*node), resources.size());
    if (is_new) resources.push_back({is_in_function ? add_twin(*node, graph) : node, node->name});
    resources[position->second].is_named_in_functions |= is_in_function;
  }
  return resources;
}

}  // namespace

std::vector<SavedResource> held_resources(const Graph& graph, const Session& session) {
  GraphState& state = GraphAccess::state(graph);
  std::vector<SavedResource> resources = find_resources(all_nodes(state.main), state);
  std::vector<Node*> handle_nodes;
  for (const SavedResource& resource : resources) handle_nodes.push_back(resource.handle);
  const Tensors handles = handles_of(session, handle_nodes);

  std::map<ResourceKey, const VariableRecord*> records;
  const Graph source = session.graph();
  for (const VariableRecord& record : GraphAccess::state(source).variables)
    records[key_of(*record.handle)] = &record;
  const auto pause = between_steps(session);
  Tensors variables;
  for (std::size_t i = 0; i < resources.size(); ++i) {
    SavedResource& resource = resources[i];
    if (!resource.is_variable()) {
      resource.contents = entries_behind(handles[i]);
      continue;
    }
    variables.push_back(handles[i]);
    const VariableRecord* record = records[key_of(*resource.handle)];
    if (record) resource.name = record->name;
    resource.trainable = record && record->trainable;
  }
  const Tensors values = snapshot_variables(variables);
  for (auto value = values.begin(); SavedResource & resource : resources) {
    if (!resource.is_variable()) continue;
    if (*value) resource.contents = {*value};
    ++value;
  }
  return resources;
}

std::vector<SavedResource> resources_of(const Excerpt& excerpt, const Session& session) {
  std::vector<SavedResource> resources = held_resources(excerpt.graph, session);
  const bool fills_tables =
      std::ranges::any_of(all_nodes(GraphAccess::state(excerpt.graph).main), fills_table);
  for (SavedResource& resource : resources) {
    if (!resource.contents.empty()) continue;
    if (resource.is_variable()) {
      // This says why it has no value.
      resource.contents = {value_behind(handles_of(session, {&resource.handle, 1})[0])};
    } else if (!fills_tables) {
      fail(Code::failed_precondition, "the table ", quote(resource_name(*resource.handle)),
           " is not initialized: run its initializer first");
    }
  }
  std::erase_if(resources, [](const SavedResource& resource) { return resource.contents.empty(); });
  return resources;
}

}  // namespace weft
