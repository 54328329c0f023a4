#include "model/lora/weight_uses.h"

#include <algorithm>
#include <map>
#include <set>

#include "core/tensors.h"
#include "core/text.h"
#include "core/wildcards.h"
#include "graph/build/backward.h"
#include "graph/build/successors.h"

namespace weft::lora {
namespace {

constexpr char untraced_hint[] = "_adapted";

bool is_matrix(const TensorType& type) {
  return is_float(type.dtype) && type.shape.rank() >= 2 && type.shape.count() > 0;
}

bool is_product(const Node& node) {
  return node.op_name.find("MatMul") != std::string::npos || node.is("Einsum") ||
         node.op_name.starts_with("Conv") || node.op_name.starts_with("Gather") ||
         node.is("ResourceGather");
}

// By the id of each matrix. A constant counts only if something multiplies by it or looks rows up.
std::map<int, std::set<std::string>> names_of_matrices(const GraphState& graph) {
  std::map<int, std::set<std::string>> names;
  for (const VariableRecord& record : graph.variables) {
    if (!record.handle->defect && is_matrix(*record.handle->outputs[0].content))
      names[record.handle->id] = {record.name};
  }
  for (const Node& node : graph.main.nodes) {
    if (!is_product(node) || is_succeeded(node)) continue;
    for (const Output& input : node.inputs) {
      const std::optional<WeightUse> use = trace(input);
      if (!use) continue;
      const Node& source = *use->source;
      if (source.is("Const") && is_matrix(source.outputs[0])) names[source.id].insert(source.name);
      if (names.contains(source.id)) names[source.id].insert(node.name);
    }
  }
  for (const auto& [alias, output] : graph.aliases) {
    const std::optional<WeightUse> use = trace({latest(*output.node), output.index});
    if (use && names.contains(use->source->id)) names[use->source->id].insert(alias);
  }
  return names;
}

}  // namespace

bool is_step(const Node& node) {
  if (node.defect || node.inputs.empty() || is_untraced(node)) return false;
  if (node.is("Identity") || node.is("ReadVariableOp")) return true;
  if (node.is("Cast")) return is_float(node.outputs[0].dtype);
  const Shape& shape = node.inputs[0].type().shape;
  if (node.is("Reshape")) return shape.is_static() && shape == node.outputs[0].shape;
  const Tensor* order = node.is("Transpose") ? constant_value(node.inputs[1]) : nullptr;
  return order && to_ints(*order) == Dims{1, 0};
}

std::optional<WeightUse> trace(Output input) {
  WeightUse use{input.node, {}};
  for (; is_step(*use.source); use.source = use.source->inputs[0].node)
    use.steps.push_back(use.source);
  if (use.source->defect || !(use.source->is("VarHandleOp") || use.source->is("Const"))) return {};
  std::ranges::reverse(use.steps);
  return use;
}

Value untraced(const Value& x) { return call("Identity", {x}, {{untraced_hint, true}}); }
bool is_untraced(const Node& node) { return find_attr(node.attrs, untraced_hint) != nullptr; }

std::vector<Node*> find_matrices(GraphState& graph, const std::vector<std::string>& patterns) {
  const auto names = names_of_matrices(graph);
  std::set<int> chosen;
  for (const std::string& pattern : patterns) {
    std::vector<std::string_view> others;
    bool is_found = false;
    for (const auto& [id, known_as] : names) {
      others.insert(others.end(), known_as.begin(), known_as.end());
      const auto fits = [&](const std::string& name) { return matches_wildcards(pattern, name); };
      if (std::ranges::none_of(known_as, fits)) continue;
      chosen.insert(id);
      is_found = true;
    }
    if (!is_found) {
      fail(Code::not_found, "the graph has no matrix ", quote(pattern), suggest(pattern, others));
    }
  }
  std::vector<Node*> sources;
  for (const int id : chosen) sources.push_back(&graph.main.nodes[id]);
  return sources;
}

}  // namespace weft::lora
