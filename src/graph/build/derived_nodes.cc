#include "graph/build/derived_nodes.h"

#include <algorithm>

#include "core/text.h"
#include "graph/build/functional.h"
#include "graph/ir/types.h"

namespace weft {

NodeSettings settings_like(const GraphState& graph, const Node& node, const std::string& prefix) {
  NodeSettings settings = graph.settings.back();
  settings.prefix = cat(prefix, node.name, '/');
  if (!node.device.empty()) settings.device = node.device;
  if (const std::int64_t stage = stage_of(node)) settings.stage = stage;
  if (node.where.file) settings.where = node.where;
  return settings;
}

Values apply_like(GraphState& graph, const Node& node, const Values& inputs, const Attrs& changes) {
  Attrs attrs = node.attrs;
  std::erase_if(attrs, [&](const auto& attr) {
    return attr.first.starts_with('_') ||
           std::ranges::any_of(node.op->schema.inputs, [&](const ArgSchema& arg) {
             return attr.first == arg.type_attr || attr.first == arg.types_attr;
           });
  });
  for (const auto& [name, attr] : changes) set_attr(attrs, name, attr);
  return outputs_of(add_node(graph, node.op_name, inputs, std::move(attrs), {}));
}

Values copy_onto(GraphState& graph, const Node& node, const Values& inputs) {
  Node* copy = add_node(graph, node.op_name, inputs, node.attrs, {});
  for (std::size_t i = 0; i < copy->outputs.size(); ++i)
    copy->outputs[i] = refined_type(copy->outputs[i], node.outputs[i]);
  return outputs_of(copy);
}

Values call_function(GraphState& graph, const FunctionRef& function, const Values& arguments) {
  const bool has_state = std::ranges::any_of(function->nodes, touches_state);
  return outputs_of(
      add_node(graph, has_state ? "StatefulPartitionedCall" : "PartitionedCall", arguments,
               {{"f", make_attr(function)}, {"Tout", dtypes_of(types_of(function->results))}}, {}));
}

}  // namespace weft
