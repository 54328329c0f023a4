#include "model/variable_records.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "core/dtypes.h"
#include "formats/proto_file.h"
#include "graph/ir/hints.h"
#include "model/hints.h"
#include "proto/weft/checkpoint.pb.h"

namespace weft {
namespace {

using SavedVariable = proto::SavedObjectGraph::Variable;

std::unordered_map<std::string, const SavedVariable*> variables_by_key(
    const proto::SavedObjectGraph& objects, const CheckpointReader& checkpoint) {
  std::unordered_map<std::string, const SavedVariable*> variables;
  if (!checkpoint.tensors().contains(object_graph_key)) return variables;
  const Tensor bytes = checkpoint.read(object_graph_key);
  proto::TrackableObjectGraph keys;
  if (bytes.dtype() != DType::string || bytes.count() != 1 ||
      !parse_binary_proto(bytes.item<std::string>(), keys))
    return variables;
  for (int i = 0; i < std::min(keys.nodes_size(), objects.nodes_size()); ++i) {
    if (!objects.nodes(i).has_variable()) continue;
    for (const auto& attribute : keys.nodes(i).attributes()) {
      variables[attribute.checkpoint_key()] = &objects.nodes(i).variable();
    }
  }
  return variables;
}

std::vector<bool> used_by(const Signatures& signatures, const Function& main) {
  std::vector<Node*> roots;
  for (const auto& [name, signature] : signatures) {
    for (const auto& [key, value] : signature.outputs)
      roots.push_back(GraphAccess::output(value).node);
  }
  return ancestors(main, roots);
}

}  // namespace

void restore_originals_of_copies(RestorePlan& plan, const Signatures& signatures,
                                 const Function& main) {
  const std::vector<bool> used = used_by(signatures, main);
  std::unordered_map<const Node*, RestorePlan::Target*> targets;
  for (RestorePlan::Target& target : plan.targets) targets[target.handle] = &target;
  for (const Node& node : main.nodes) {
    if (!node.is("AssignVariableOp") || node.defect) continue;
    const Node *copy = node.inputs[0].node, *read = node.inputs[1].node;
    if (!read->is("ReadVariableOp") || read->defect || used[copy->id] || !targets.contains(copy))
      continue;
    Node* const original = read->inputs[0].node;
    if (original->is("VarHandleOp") && !original->defect && used[original->id] &&
        !targets.contains(original))
      targets.at(copy)->handle = original;
  }
}

void note_checkpoint_keys(const RestorePlan& plan) {
  for (const auto& [handle, sources] : plan.targets) {
    if (sources.size() == 1 && sources[0].slice.empty())
      set_attr(handle->attrs, checkpoint_key_hint, sources[0].key);
  }
}

void apply_collections(const proto::MetaGraphDef& meta_graph, GraphState& graph) {
  const auto& collections = meta_graph.collection_def();
  if (!collections.contains("variables")) return;
  std::unordered_set<std::string> trainable;
  if (const auto found = collections.find("trainable_variables"); found != collections.end()) {
    for (const std::string& bytes : found->second.bytes_list().value()) {
      if (proto::VariableDef variable; parse_binary_proto(bytes, variable))
        trainable.insert(variable.variable_name().substr(0, variable.variable_name().rfind(':')));
    }
  }
  for (VariableRecord& record : graph.variables) {
    // A variable that the caller's graph had before has an initialiser.
    if (record.initializer) continue;
    record.trainable &= trainable.contains(record.name) || trainable.contains(record.handle->name);
  }
}

void apply_object_graph(const proto::SavedObjectGraph& objects, const CheckpointReader& checkpoint,
                        const Signatures& signatures, GraphState& graph) {
  const auto saved_variables = variables_by_key(objects, checkpoint);
  if (saved_variables.empty()) return;
  const auto saved_as = [&](const VariableRecord& record) -> const SavedVariable* {
    const std::string* key = hint_of(*record.handle, checkpoint_key_hint);
    return key && saved_variables.contains(*key) ? saved_variables.at(*key) : nullptr;
  };
  const std::vector<bool> used = used_by(signatures, graph.main);
  const auto is_used = [&](const VariableRecord& record) {
    return used[record.handle->id] || record.initializer;
  };

  // Keras 3 exports two more variables for each weight, which nothing uses. One is not restored,
  // and the other is a copy, which is initialised from the real one.
  std::unordered_set<const Node*> copies;
  for (const Node& node : graph.main.nodes) {
    if (node.is("AssignVariableOp") && !node.defect && node.inputs[1].node->is("ReadVariableOp"))
      copies.insert(node.inputs[0].node);
  }
  std::erase_if(graph.variables, [&](const VariableRecord& record) {
    const bool is_restored = hint_of(*record.handle, checkpoint_key_hint) != nullptr;
    return !is_used(record) && (!is_restored || copies.contains(record.handle));
  });

  // The nodes are in the reverse of the order in which Python made the variables.
  const auto position = [&](const VariableRecord& record) {
    return std::pair(!is_used(record), -record.handle->id);
  };
  std::ranges::sort(graph.variables, {}, position);
  NameTable names;
  for (VariableRecord& record : graph.variables) {
    if (record.initializer) continue;
    const SavedVariable* saved = saved_as(record);
    record.name = names.claim(saved && !saved->name().empty() ? saved->name() : record.name);
    record.trainable &= saved && saved->trainable();
    set_attr(record.handle->attrs, variable_name_hint, record.name);
  }
}

}  // namespace weft
