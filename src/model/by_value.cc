#include "model/by_value.h"

#include "core/text.h"
#include "graph/op/function_signature.h"
#include "graph/op/resolve.h"

namespace weft {
namespace {

FunctionRef with_value_parameter(const Function& function, int position, const TensorType& type,
                                 const Registry& registry) {
  const auto result = std::make_shared<Function>();
  result->name = function.name;
  result->graph = function.graph;
  const auto copy_of = [&](const Node* node) { return &result->nodes[node->id]; };
  for (const Node& node : function.nodes) {
    Node copy = node;
    for (Node*& input : copy.control_inputs) input = copy_of(input);
    if (&node == function.parameters[position]) {
      copy.outputs = {type};
      copy.attrs = {{"T", type.dtype}};
    }
    // One at a time, so that the node is whole after each.
    std::vector<int> changed;
    for (int i = 0; i < std::ssize(node.inputs); ++i) {
      const Output input{copy_of(node.inputs[i].node), node.inputs[i].index};
      if (is_handle(node.inputs[i]) && !is_handle(input))
        changed.push_back(i);
      else
        copy.inputs[i] = input;
    }
    for (const int i : changed) {
      copy.inputs[i].node = copy_of(node.inputs[i].node);
      take_by_value(copy, i, registry);
    }
    result->add(std::move(copy));
  }
  for (const Node* parameter : function.parameters)
    result->parameters.push_back(copy_of(parameter));
  for (const Output& output : function.results)
    result->results.push_back({copy_of(output.node), output.index});
  for (const Node* effect : function.effects) result->effects.push_back(copy_of(effect));
  return result;
}

void replace_functions(Node& node, FunctionChange changed) {
  for (auto& [name, attr] : node.attrs) {
    if (name.starts_with('_')) continue;
    if (kind_of(attr) == AttrKind::function) attr = make_attr(changed(*attr_as<FunctionRef>(attr)));
    if (kind_of(attr) != AttrKind::functions) continue;
    std::vector<FunctionRef> branches = attr_as<std::vector<FunctionRef>>(attr);
    for (FunctionRef& branch : branches) branch = changed(*branch);
    attr = make_attr(std::move(branches));
  }
  std::erase_if(node.attrs, [](const auto& attr) {
    return attr.first == "T" || attr.first == "Tin" || attr.first == "output_shapes";
  });
  if (node.op->def.role == Role::loop) return;
  std::vector<DType> dtypes;
  for (const Output& result : producing_functions(node)[0]->results)
    dtypes.push_back(result.type().dtype);
  set_attr(node.attrs, "Tout", dtypes);
}

// The op that does to a tensor what this node does to a variable, or null.
const char* counterpart(const Node& node) {
  if (node.is("Identity") || node.is("ReadVariableOp")) return "Identity";
  if (node.is("VariableShape")) return "Shape";
  if (node.is("ResourceGather") && node.attr<std::int64_t>("batch_dims") == 0) return "Gather";
  if (node.is("ResourceGatherNd")) return "GatherNd";
  return nullptr;
}

void resolve_again(Node& node) {
  const std::vector<TensorType> before = node.outputs;
  resolve_signature(node);
  infer_static_shapes(node);
  for (std::size_t i = 0; i < before.size(); ++i) {
    if (before[i].dtype == node.outputs[i].dtype) node.outputs[i] = before[i];
  }
}

}  // namespace

void change_functions(Node& node, FunctionChange changed) {
  replace_functions(node, changed);
  resolve_again(node);
}

void take_by_value(Node& node, int input, const Registry& registry) {
  if (node.defect) return;
  if (runs_functions(node)) {
    return change_functions(node, [&](const Function& function) {
      return with_value_parameter(function, input - selector_count(node), node.inputs[input].type(),
                                  registry);
    });
  }
  if (!counterpart(node)) {
    fail(Code::unimplemented, node.op_name, ' ', quote(node.name),
         " uses the matrix in a way that cannot be adapted");
  }
  node.op_name = counterpart(node);
  node.op = &registry.get(node.op_name);
  std::erase_if(node.attrs, [](const auto& attr) { return attr.first != "out_type"; });
  resolve_again(node);
}

bool can_take_by_value(const Node& node) { return counterpart(node) != nullptr; }

}  // namespace weft
