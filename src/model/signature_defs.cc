#include "model/signature_defs.h"

#include <charconv>

#include "core/text.h"
#include "formats/tensor_proto.h"
#include "graph/build/builder.h"
#include "graph/op/resolve.h"

namespace weft {
namespace {

using Keys = std::map<std::string, Value>;

// Only the nodes that use an unknown op tell how many outputs it has, and a signature is a use too.
void make_room(Node& node, std::string_view tensor, DType dtype) {
  std::size_t index = 0;
  std::from_chars(tensor.data() + std::min(node.name.size() + 1, tensor.size()),
                  tensor.data() + tensor.size(), index);
  if (index < node.outputs.size() || index >= max_node_arity) return;
  node.outputs.resize(index + 1);
  node.outputs[index].dtype = dtype;
}

void add_tensor(const Graph& graph, const std::string& key, const std::string& name,
                const proto::TensorInfo& info, Keys& keys) {
  Node& node = *GraphAccess::node(graph.node(node_name(name)));
  // TensorFlow lets an op with no output stand for one. Its name serves as a target.
  if (!node.defect && node.outputs.empty()) return;
  if (node.defect) make_room(node, name, from_proto(info.dtype()));
  const Value value = keys[key] = graph.value(name);
  // The shapes that people wrote may be wrong, but those of a function's results were inferred.
  if (info.has_name() && info.has_tensor_shape() && node.op && node.op->def.role == Role::call)
    refine_shape(value, from_proto(info.tensor_shape()));
}

void add_key(const Graph& graph, const std::string& key, const proto::TensorInfo& info,
             Keys& keys) {
  if (info.has_coo_sparse()) {
    add_tensor(graph, key + "_indices", info.coo_sparse().indices_tensor_name(), info, keys);
    add_tensor(graph, key + "_values", info.coo_sparse().values_tensor_name(), info, keys);
    add_tensor(graph, key + "_dense_shape", info.coo_sparse().dense_shape_tensor_name(), info,
               keys);
  } else if (info.has_composite_tensor()) {
    const auto& components = info.composite_tensor().components();
    for (int i = 0; i < components.size(); ++i)
      add_key(graph, cat(key, "_component_", i), components[i], keys);
  } else {
    add_tensor(graph, key, info.name(), info, keys);
  }
}

void describe(const Value& value, proto::TensorInfo& info) {
  info.set_name(tensor_name(value));
  info.set_dtype(to_proto(value.dtype()));
  to_proto(value.shape(), *info.mutable_tensor_shape());
}

}  // namespace

Signatures read_signatures(const proto::MetaGraphDef& meta_graph, const Graph& graph) {
  Signatures signatures;
  for (const auto& [name, definition] : meta_graph.signature_def()) {
    if (name.starts_with("__saved_model_")) continue;
    Signature& signature = signatures[name];
    try {
      for (const auto& [key, info] : definition.inputs())
        add_key(graph, key, info, signature.inputs);
      for (const auto& [key, info] : definition.outputs())
        add_key(graph, key, info, signature.outputs);
    } catch (const Error& error) {
      fail(error.code(), "the signature ", quote(name), ": ", error.message());
    }
  }
  return signatures;
}

void write_signatures(const Signatures& signatures, proto::MetaGraphDef& meta_graph) {
  for (const auto& [name, signature] : signatures) {
    proto::SignatureDef& definition = (*meta_graph.mutable_signature_def())[name];
    definition.set_method_name("tensorflow/serving/predict");
    for (const auto& [key, value] : signature.inputs)
      describe(value, (*definition.mutable_inputs())[key]);
    for (const auto& [key, value] : signature.outputs)
      describe(value, (*definition.mutable_outputs())[key]);
  }
}

std::string tensor_name(const Value& value) {
  const Output output = GraphAccess::output(value);
  return cat(output.node->name, ':', output.index);
}

std::string node_name(std::string_view tensor) {
  if (tensor.starts_with('^')) tensor.remove_prefix(1);
  return std::string(tensor.substr(0, tensor.rfind(':')));
}

}  // namespace weft
