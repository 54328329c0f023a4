#include "transforms/algebra.h"

#include <algorithm>
#include <cmath>

#include "core/dtypes.h"
#include "graph/ir/hints.h"
#include "graph/op/function_signature.h"

namespace weft {
namespace {

bool is_any(const Node& node, std::initializer_list<std::string_view> ops) {
  return std::ranges::find(ops, node.op_name) != ops.end();
}

// Only a scalar is sure not to broadcast the other operand. Floats' zeros differ by their sign.
bool is_scalar(Output value, double number) {
  const Tensor* tensor = constant_value(value);
  if (!tensor || !value.node->control_inputs.empty() || tensor->shape().rank() != 0 ||
      !is_plain(tensor->dtype()))
    return false;
  const auto held = tensor->cast(f64).item<double>();
  return held == number &&
         (!is_float(tensor->dtype()) || std::signbit(held) == std::signbit(number));
}

std::optional<Output> equivalent_input(const Node& node) {
  const std::vector<Output>& in = node.inputs;
  if (is_any(node, {"Identity", "Snapshot", "StopGradient", "PreventGradient"})) return in[0];
  // Otherwise it has yet to check its default's shape.
  if (node.is("PlaceholderWithDefault") &&
      (in[0].type().shape.is_static() || in[0].type().shape == node.outputs[0].shape))
    return in[0];
  if (node.is("Cast") && in[0].type().dtype == node.outputs[0].dtype) return in[0];
  if (const Node* rounding = node.is("Cast") ? in[0].node : nullptr;
      rounding && rounding->is("Cast") && !rounding->defect && rounding->control_inputs.empty() &&
      find_attr(rounding->attrs, storage_cast_hint) &&
      rounding->inputs[0].type().dtype == node.outputs[0].dtype)
    return rounding->inputs[0];
  if (node.is("AddN") && in.size() == 1) return in[0];
  // x + 0.0 is not x for x = -0.0.
  if (is_any(node, {"Add", "AddV2", "Mul"})) {
    const double neutral = node.is("Mul") ? 1 : -0.0;
    if (is_scalar(in[1], neutral)) return in[0];
    if (is_scalar(in[0], neutral)) return in[1];
  }
  if (node.is("Sub") && is_scalar(in[1], 0)) return in[0];
  if (is_any(node, {"RealDiv", "Div", "Pow"}) && is_scalar(in[1], 1)) return in[0];
  if (is_any(node, {"Neg", "LogicalNot", "Invert"})) {
    const Node& inner = *in[0].node;
    if (inner.op == node.op && !inner.defect && inner.control_inputs.empty())
      return inner.inputs[0];
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::vector<Output>> equivalent_inputs(const Node& node) {
  if (node.is("IdentityN") && node.inputs.size() == 1) return node.inputs;
  if (const std::optional<Output> input = equivalent_input(node)) return std::vector{*input};
  return std::nullopt;
}

std::optional<Node> take_cast_of_table(Node& node) {
  if (!is_any(node, {"GatherV2", "Gather"})) return std::nullopt;
  const Node& cast = *node.inputs[0].node;
  if (!cast.is("Cast") || cast.defect || !cast.control_inputs.empty() ||
      !through_identities(cast.inputs[0]).node->is("ReadVariableOp"))
    return std::nullopt;
  Node of_rows = cast;
  of_rows.device = node.device;
  of_rows.outputs = node.outputs;
  node.inputs[0] = cast.inputs[0];
  node.outputs[0].dtype = node.inputs[0].type().dtype;
  set_attr(node.attrs, "Tparams", node.outputs[0].dtype);
  return of_rows;
}

void reduce_strength(Node& node, const Registry& registry) {
  if (node.is("Pow") && is_scalar(node.inputs[1], 2)) {
    node.op_name = "Square";
    node.op = &registry.get(node.op_name);
    node.inputs.pop_back();
  }
}

}  // namespace weft
