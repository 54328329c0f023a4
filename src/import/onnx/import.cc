#include "import/onnx/import.h"

#include <absl/container/flat_hash_set.h>

#include <set>

#include "core/stored_value.h"
#include "core/wildcards.h"
#include "graph/build/builder.h"
#include "import/onnx/scope.h"

namespace weft::onnx {
namespace {

// Floats that describe an op, or that are measured and not learned.
absl::flat_hash_set<std::string_view> settings_of(const wire::Graph& graph) {
  static const std::map<std::string_view, int> first_setting{
      {"BatchNormalization", 3},  {"DequantizeLinear", 1},
      {"QuantizeLinear", 1},      {"Resize", 1},
      {"RotaryEmbedding", 1},     {"Upsample", 1},
      {"GroupQueryAttention", 7}, {"MatMulNBits", 2}};
  absl::flat_hash_set<std::string_view> names;
  for (const wire::Node& node : graph.nodes()) {
    const auto first = first_setting.find(node.op());
    if (first == first_setting.end()) continue;
    for (int i = first->second; i < node.inputs_size(); ++i) names.insert(node.inputs(i));
  }
  return names;
}

// The positions of the initialisers that `patterns` name.
std::set<int> chosen_weights(const File& file, const std::vector<std::string>& patterns) {
  const wire::Graph& graph = file.model.graph();
  const auto settings = settings_of(graph);
  std::set<int> chosen;
  for (const std::string& pattern : patterns) {
    std::vector<std::string_view> names;
    bool is_found = false;
    for (const auto& [index, tensor] : file.weights) {
      if (!is_float(tensor.dtype())) continue;
      const std::string& name = graph.initializers(index).name();
      names.push_back(name);
      const bool is_learned = tensor.count() > 1 && !settings.contains(name);
      if (name != pattern && !(is_learned && matches_wildcards(pattern, name))) continue;
      chosen.insert(index);
      is_found = true;
    }
    if (!is_found)
      fail(Code::not_found, "has no float initialiser ", quote(pattern), " to train",
           suggest(pattern, names));
  }
  return chosen;
}

Value named_node(GraphState& graph, std::string_view name, const char* op, const Values& inputs,
                 Attrs attrs) {
  const std::string free_name = graph.names.claim(node_name_for(name));
  return GraphAccess::value({add_node(graph, op, inputs, std::move(attrs), {}, free_name), 0});
}

Variable add_variable(GraphState& graph, const std::string& name, const Tensor& value) {
  Node* const handle = GraphAccess::node(named_node(
      graph, name, "VarHandleOp", {}, {{"dtype", value.dtype()}, {"shape", value.shape()}}));
  set_attr(handle->attrs, "shared_name", handle->name);
  return GraphAccess::variable(
      graph.variables.emplace_back(VariableRecord{.name = handle->name, .handle = handle}));
}

Item add_input(GraphState& graph, const wire::ValueInfo& input, Value fallback) {
  const TensorType type = declared_type(input.type());
  if (type.dtype == DType::unknown)
    fail(Code::unimplemented, "the input ", quote(input.name()),
         " is of a type that weft does not have");
  if (!fallback && held_by(type))
    fallback = named_node(graph, input.name() + "/none", "OptionalNone", {}, {});
  const Value value = named_node(
      graph, input.name(), fallback ? "PlaceholderWithDefault" : "Placeholder",
      fallback ? Values{fallback} : Values(), {{"dtype", type.dtype}, {"shape", type.shape}});
  GraphAccess::node(value)->outputs[0].content = type.content;
  if (type.content) return {value};
  const ElementType& element = element_type(input.type().tensor().element_type());
  return {value, element.narrow_bits ? &element : nullptr};
}

}  // namespace

Imported import_model(File& file, const std::vector<std::string>& trainable, const Graph& graph) {
  GraphState& state = GraphAccess::state(graph);
  const std::size_t first_node = state.main.nodes.size(), first_function = state.functions.size();
  const wire::Graph& main = file.model.graph();
  const Library library(file.model);
  Conversion conversion{graph, library};
  Scope scope(conversion, file.model.opsets());
  Imported imported;

  const std::set<int> chosen = chosen_weights(file, trainable);
  for (auto& [index, tensor] : file.weights) {
    const std::string& name = main.initializers(index).name();
    if (chosen.contains(index)) {
      if (const StoredValue* paged = stored_value(tensor)) tensor = paged->shared();
      imported.variables[index] = add_variable(state, name, tensor);
      scope.define(name, {imported.variables[index].read()});
    } else {
      tensor = as_weight(std::move(tensor));
      scope.define(name, {named_node(state, name, "Const", {},
                                     {{"value", tensor}, {"dtype", tensor.dtype()}})});
    }
  }
  absl::flat_hash_set<std::string_view> initialized;
  for (const wire::Tensor& tensor : main.initializers()) initialized.insert(tensor.name());
  for (const wire::ValueInfo& input : main.inputs()) {
    const Value fallback = scope.defines(input.name()) ? scope.find(input.name()).value : Value();
    // Before version 4, every initialiser had to be listed as an input.
    if (initialized.contains(input.name()) && (file.model.ir_version() < 4 || !fallback)) continue;
    const Item item = add_input(state, input, fallback);
    scope.define(input.name(), item);
    imported.signature.inputs[input.name()] = item.value;
  }
  scope.add_graph(main);
  for (const wire::ValueInfo& output : main.outputs()) {
    const Value value = scope.find(output.name()).value;
    imported.signature.outputs[output.name()] = value;
    imported.signature.output_order.push_back(output.name());
  }

  // The converters' own lines are of no help to a user.
  for (std::size_t id = first_node; id < state.main.nodes.size(); ++id)
    state.main.nodes[id].where = {};
  for (const auto& function : std::span(state.functions).subspan(first_function)) {
    for (Node& node : function->nodes) node.where = {};
  }
  return imported;
}

}  // namespace weft::onnx
