#include "transforms/nibble_products.h"

#include <algorithm>

#include "core/dims.h"
#include "core/tensors.h"
#include "graph/build/function_copy.h"
#include "graph/op/function_signature.h"
#include "graph/op/resolve.h"
#include "graph/state/variable_state.h"
#include "ops/math/einsum_equation.h"
#include "program/ir/quantized_product.h"

namespace weft {
namespace {

// Null unless that op gives the value.
const Node* given_by(Output value, std::string_view op) {
  const Node* node = through_identities(value).node;
  return node->is(op) ? node : nullptr;
}

// Of one that any integer type holds.
bool is_number(Output value, int64_t number) {
  const Node* cast = given_by(value, "Cast");
  if (cast && is_integer(value.type().dtype)) value = cast->inputs[0];
  const Tensor* known = constant_value(through_identities(value));
  return known && is_integer(known->dtype()) && to_ints(*known) == Dims{number};
}

// What `op` applies `number` to.
std::optional<Output> operand_of(std::optional<Output> value, std::string_view op, int64_t number) {
  const Node* node = value ? given_by(*value, op) : nullptr;
  return node && is_number(node->inputs[1], number) ? std::optional(node->inputs[0]) : std::nullopt;
}

// Whether it can only have the numbers from -8 to 7.
bool has_nibbles(Output value, int depth = 0) {
  const Node& node = *through_identities(value).node;
  const auto of_input = [&](Output input) { return depth < 4 && has_nibbles(input, depth + 1); };
  if (node.is("Reshape") || node.is("StridedSlice")) return of_input(node.inputs[0]);
  if (node.is("Pack")) return node.inputs.size() == 2 && std::ranges::all_of(node.inputs, of_input);
  return operand_of(operand_of(operand_of(value, "Sub", 8), "BitwiseXor", 8), "BitwiseAnd", 15)
      .has_value();
}

std::optional<Output> widened_bytes(Output value) {
  const Node* cast = given_by(value, "Cast");
  return cast && cast->inputs[0].type().dtype == i8 ? std::optional(cast->inputs[0]) : std::nullopt;
}

const Node* gathered_rows(std::optional<Output> value) {
  const Node* gather = value ? given_by(*value, "GatherV2") : nullptr;
  return gather && is_number(gather->inputs[2], 0) && gather->attr<int64_t>("batch_dims") == 0
             ? gather
             : nullptr;
}

// The vector that indices were cast from, and counted from the front if they were negative.
Output source_of_indices(Output indices) {
  if (const Node* choice = given_by(indices, "SelectV2")) {
    if (operand_of(choice->inputs[0], "Less", 0) == choice->inputs[2]) indices = choice->inputs[2];
  }
  const Node* cast = given_by(indices, "Cast");
  return through_identities(cast ? cast->inputs[0] : indices);
}

// The nodes of a loaded function know no shapes until they have their caller's arguments. These
// ones' hold for any feed.
void infer_shapes_of_weights(Function& function) {
  std::vector<bool> is_weight;
  for (Node& node : function.nodes) {
    is_weight.push_back(!node.is("_Arg") && std::ranges::all_of(node.inputs, [&](Output input) {
      return bool(is_weight[input.node->id]);
    }));
    if (is_weight.back()) refine_outputs(node);
  }
}

class Folder {
 public:
  Folder(const Registry& registry, const Evaluator& evaluate)
      : registry_(registry), evaluate_(evaluate) {}

  void fold(Node& node) const {
    const bool is_matmul = node.is("MatMul") || node.op_name.starts_with("BatchMatMul");
    if (!(is_matmul || node.is("Einsum")) || node.inputs.size() != 2 ||
        node.outputs[0].dtype != f32 || node.inputs[0].type().dtype != f32 ||
        !node.inputs[1].type().shape.is_static())
      return;
    Output matrix = node.inputs[1];
    while (const Node* reshape = given_by(matrix, "Reshape")) matrix = reshape->inputs[0];
    const Shape& shape = matrix.type().shape;
    if (shape.rank() != 2 || shape.count() <= 0 || matrix.type().dtype != f32) return;
    std::optional<Parts> parts = by_groups(matrix);
    if (!parts) parts = by_columns(matrix);
    if (!parts || parts->inputs[0].type().shape != shape || !has_nibbles(parts->inputs[0])) return;
    const Dims& dims = node.inputs[1].type().shape.dims();
    const int64_t summed = is_matmul ? summed_by_matmul(node) : summed_by_einsum(node);
    if (summed == 0 || product(dims, 0, summed) != shape[0]) return;

    std::erase_if(node.attrs, [](const auto& attr) { return !attr.first.starts_with('_'); });
    node.attrs.insert(
        node.attrs.end(),
        {{"group", parts->group}, {"summed", summed}, {"kept", subrange(dims, summed)}});
    node.op_name = "_NibbleProduct";
    node.op = &registry_.get(node.op_name);
    node.inputs.resize(1);
    node.inputs.insert(node.inputs.end(), parts->inputs.begin(), parts->inputs.end());
    const std::vector<TensorType> known = node.outputs;
    resolve_signature(node);
    node.outputs = known;
  }

 private:
  struct Parts {
    // The op's, after x.
    std::vector<Output> inputs;
    int64_t group;
  };

  // codes / scales
  static std::optional<Parts> by_columns(Output matrix) {
    const Node* quotient = given_by(matrix, "RealDiv");
    const std::optional<Output> codes =
        quotient ? widened_bytes(quotient->inputs[0]) : std::nullopt;
    if (!codes) return {};
    const Shape &shape = matrix.type().shape, &scales = quotient->inputs[1].type().shape;
    if (scales != Shape{1, shape[1]} && scales != Shape{shape[1]}) return {};
    return Parts{{*codes, quotient->inputs[1]}, shape[0] % 128 == 0 ? 128 : 32};
  }

  // scales[groups] * (codes - zeros[groups])
  std::optional<Parts> by_groups(Output matrix) const {
    const Node* scaled = given_by(matrix, "Mul");
    if (!scaled) return {};
    const int side = given_by(scaled->inputs[0], "Sub") ? 0 : 1;
    const Node *centered = given_by(scaled->inputs[side], "Sub"),
               *scales = gathered_rows(scaled->inputs[1 - side]);
    if (!centered || !scales) return {};
    const std::optional<Output> codes = widened_bytes(centered->inputs[0]);
    const Node* zeros = gathered_rows(widened_bytes(centered->inputs[1]));
    if (!codes || !zeros) return {};
    const Output groups = source_of_indices(scales->inputs[1]);
    const Shape& shape = matrix.type().shape;
    const int64_t group =
        groups == source_of_indices(zeros->inputs[1]) ? run_length(groups, shape[0]) : 0;
    if (group == 0) return {};
    const Shape by_group{ceil_div(shape[0], group), shape[1]};
    if (scales->inputs[0].type().shape != by_group || zeros->inputs[0].type().shape != by_group)
      return {};
    return Parts{{*codes, scales->inputs[0], zeros->inputs[0], groups}, group};
  }

  // The length of the runs 0, 0, ..., 1, 1, ... that it has now, if that suits a group. Otherwise
  // 0.
  int64_t run_length(Output groups, int64_t count) const {
    const Tensor value = value_now(groups);
    if (!value || value.shape() != Shape{count}) return 0;
    const Dims all = to_ints(value.cast(i64));
    const int64_t length = round_up(std::ranges::count(all, 0), 16);
    if (length == 0 || length > QuantizedProduct::max_group) return 0;
    for (int64_t i = 0; i < count; ++i) {
      if (all[i] != i / length) return 0;
    }
    return length;
  }

  // Of a constant or a variable.
  Tensor value_now(Output value) const {
    if (const Tensor* known = constant_value(value)) return *known;
    const Node* handle =
        value.node->is("ReadVariableOp") ? given_by(value.node->inputs[0], "VarHandleOp") : nullptr;
    try {
      return handle ? object_as<VariableState>(evaluate_(*handle, {})[0]).snapshot() : Tensor();
    } catch (const Error&) {
      // It has no value yet.
      return {};
    }
  }

  // These give how many of the weight's first axes are summed with as many last ones of x. It is 0
  // unless the result has the other axes in their order.
  static int64_t summed_by_matmul(const Node& node) {
    const bool is_plain = node.is("MatMul");
    return node.inputs[1].type().shape.rank() == 2 &&
           !node.attr<bool>(is_plain ? "transpose_a" : "adj_x") &&
           !node.attr<bool>(is_plain ? "transpose_b" : "adj_y");
  }

  static int64_t summed_by_einsum(const Node& node) {
    const math::Equation equation(node.attr<std::string>("equation"), 2);
    const math::Labels &x = equation.inputs[0], &own = equation.inputs[1];
    const math::Labels summed = math::common(own, x), rest = math::without(x, summed),
                       kept = math::without(own, summed);
    const bool fits = x == rest + summed && own == summed + kept &&
                      equation.output == rest + kept && !math::has(own, math::ellipsis) &&
                      std::ssize(own) == node.inputs[1].type().shape.rank();
    return fits ? std::ssize(summed) : 0;
  }

  const Registry& registry_;
  const Evaluator& evaluate_;
};

}  // namespace

void fold_nibble_products(Function& function, const Registry& registry, const Evaluator& evaluate) {
  if (std::ranges::count(function.nodes, "BitwiseXor", &Node::op_name) == 0) return;
  infer_shapes_of_weights(function);
  const Folder folder(registry, evaluate);
  for (Node& node : function.nodes) folder.fold(node);
}

}  // namespace weft
