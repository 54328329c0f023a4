#include "model/lora/rewiring.h"

#include <algorithm>
#include <map>
#include <utility>

#include "core/tensors.h"
#include "core/text.h"
#include "graph/build/backward.h"
#include "graph/build/successors.h"
#include "graph/op/function_signature.h"
#include "model/by_value.h"
#include "model/lora/weight_uses.h"
#include "model/weight_calls.h"
#include "ops/math/einsum_equation.h"
#include "weft/ops/array.h"
#include "weft/ops/math.h"

namespace weft::lora {
namespace {

Value flipped(const Value& matrix) { return transpose(matrix, {1, 0}); }
Value times(const Value& x, const Value& matrix) { return einsum("...r,ro->...o", {x, matrix}); }

// An update to a weight, as [rows..., rank] times [rank, columns].
struct Factors {
  Factors(const LoRA::Adapter& adapter, double scale)
      : down(cast(untraced(adapter.a), adapter.weight.dtype())),
        up(cast(untraced(adapter.b) * scale, adapter.weight.dtype())) {}

  void follow(const Node& step) {
    if (step.is("Cast")) {
      down = cast(down, step.outputs[0].dtype);
      up = cast(up, step.outputs[0].dtype);
    } else if (step.is("Transpose")) {
      down = flipped(std::exchange(up, flipped(down)));
    }
  }

  Value down, up;
};

// An axis of a weight that becomes the last of a node's result, which is linear in that weight.
enum class Through { none, last_axis, first_axis };

Through through_einsum(const Node& node, int input) {
  if (node.inputs.size() != 2) return Through::none;
  const math::Equation equation(node.attr<std::string>("equation"), 2);
  const math::Labels& own = equation.inputs[input];
  if (equation.output.empty() || math::has(own, math::ellipsis)) return Through::none;
  const char label = equation.output.back();
  if (std::ranges::count(own, label) != 1 || math::has(equation.inputs[1 - input], label))
    return Through::none;
  if (own.back() == label) return Through::last_axis;
  return own.size() == 2 ? Through::first_axis : Through::none;
}

Through axis_through(const Node& node, int input) {
  const auto last_if = [](bool holds) { return holds ? Through::last_axis : Through::none; };
  const TensorType& type = node.inputs[input].type();
  if (node.is("Einsum")) return through_einsum(node, input);
  if (node.is("MatMul") || node.op_name.starts_with("BatchMatMul")) {
    if (input != 1 || type.dtype != node.outputs[0].dtype) return Through::none;
    if (!node.attr<bool>(node.is("MatMul") ? "transpose_b" : "adj_y")) return Through::last_axis;
    return type.shape.rank() == 2 ? Through::first_axis : Through::none;
  }
  if (node.is("Conv2D")) {
    const Shape& images = node.inputs[0].type().shape;
    return last_if(input == 1 && node.attr<std::string>("data_format") == "NHWC" &&
                   images.has_rank() && images[-1] == type.shape[-2]);
  }
  if (node.is("GatherV2")) {
    const Tensor* axis = constant_value(node.inputs[2]);
    return last_if(axis && to_ints(*axis) == Dims{0} && node.attr<std::int64_t>("batch_dims") == 0);
  }
  return last_if(node.is("Gather") ||
                 (node.is("ResourceGather") && node.attr<std::int64_t>("batch_dims") == 0));
}

class Rewiring {
 public:
  Rewiring(const Graph& graph, std::span<const LoRA::Adapter> adapters, double scale)
      : graph_(GraphAccess::state(graph)), scale_(scale) {
    for (const LoRA::Adapter& adapter : adapters)
      adapters_[GraphAccess::node(adapter.weight.handle())] = &adapter;
  }

  void run() {
    open_weight_calls(graph_, [&](const Node& call) { return !adapted_inputs(call).empty(); });
    // The nodes after one that fails must still follow those that have moved.
    std::optional<Error> failure;
    const std::size_t count = graph_.main.nodes.size();
    for (std::size_t id = 0; id < count; ++id) {
      Node& node = graph_.main.nodes[id];
      if (is_succeeded(node)) continue;
      follow_inputs(node);
      try {
        follow_handles(node);
        adapt(*latest(node));
      } catch (const Error& error) {
        if (!failure) failure = error;
      }
    }
    follow_in_records(graph_);
    // An ONNX file is saved with what these names have.
    for (auto& [name, output] : graph_.aliases) {
      const Output current{latest(*output.node), output.index};
      if (adapter_at(current)) output = GraphAccess::output(adapted_value(current));
    }
    if (failure) throw *failure;
  }

 private:
  const LoRA::Adapter* adapter_at(Output input) const {
    const std::optional<WeightUse> use = trace(input);
    const auto found = use ? adapters_.find(use->source) : adapters_.end();
    return found == adapters_.end() ? nullptr : found->second;
  }

  std::vector<int> adapted_inputs(const Node& node) const {
    std::vector<int> inputs;
    // One with no output stores the weight or changes it.
    if (node.defect || node.outputs.empty() || is_step(node)) return inputs;
    for (int i = 0; i < std::ssize(node.inputs); ++i) {
      if (adapter_at(node.inputs[i])) inputs.push_back(i);
    }
    return inputs;
  }

  // A loop that now takes a value gives one back, where it gave the handle.
  void follow_handles(const Node& before) const {
    Node& node = *latest(before);
    for (int i = 0; i < std::ssize(node.inputs); ++i) {
      if (is_handle(before.inputs[i]) && !is_handle(node.inputs[i]))
        take_by_value(node, i, graph_.registry);
    }
  }

  Factors factors_at(Output input) const {
    Factors factors(*adapter_at(input), scale_);
    const WeightUse use = *trace(input);
    for (const Node* step : use.steps) factors.follow(*step);
    return factors;
  }

  // The whole of W + A B. `input` may be a handle.
  Value adapted_value(Output input) const {
    const Factors factors = factors_at(input);
    return untraced(is_handle(input) ? adapter_at(input)->weight.read()
                                     : GraphAccess::value(input)) +
           times(factors.down, factors.up);
  }

  Value with_input(const Node& node, int position, const Value& input) const {
    Values inputs;
    for (const Output& other : node.inputs) inputs.push_back(GraphAccess::value(other));
    inputs[position] = input;
    if (node.is("ResourceGather") && input.dtype() != DType::resource)
      return gather(input, inputs[1]);
    Attrs attrs = node.attrs;
    std::erase_if(attrs, [&](const auto& attr) {
      return std::ranges::count(node.op->schema.attrs, attr.first, &AttrSchema::name) == 0;
    });
    return call(node.op_name, inputs, std::move(attrs));
  }

  Node as_two_products(const Node& node, int position, Through axis) const {
    const Output input = node.inputs[position];
    const Factors factors = factors_at(input);
    const Value plain = with_input(node, position, untraced(GraphAccess::value(input)));
    const Value update = axis == Through::last_axis
                             ? times(with_input(node, position, factors.down), factors.up)
                             : times(with_input(node, position, factors.up), flipped(factors.down));
    Node sum = *GraphAccess::node(plain + update);
    sum.name = node.name;
    sum.outputs = node.outputs;
    return sum;
  }

  Node on_whole_values(const Node& node, const std::vector<int>& positions) const {
    Node copy = node;
    for (const int i : positions) {
      copy.inputs[i] = GraphAccess::output(adapted_value(node.inputs[i]));
      if (is_handle(node.inputs[i])) take_by_value(copy, i, graph_.registry);
    }
    for (const FunctionRef& function : functions_of(copy))
      graph_.functions.push_back(std::const_pointer_cast<Function>(function));
    return copy;
  }

  void adapt(Node& node) const {
    const std::vector<int> inputs = adapted_inputs(node);
    if (inputs.empty() || is_call(node) || is_untraced(node) || node.is("VariableShape") ||
        node.is("VarIsInitializedOp"))
      return;
    const Graph::Guard alike = GraphAccess::guard(graph_, {.prefix = node.name + "/lora/",
                                                           .device = node.device,
                                                           .after = node.control_inputs,
                                                           .where = node.where,
                                                           .stage = stage_of(node)});
    const Through axis = inputs.size() == 1 ? axis_through(node, inputs[0]) : Through::none;
    succeed(node, axis == Through::none ? on_whole_values(node, inputs)
                                        : as_two_products(node, inputs[0], axis));
  }

  GraphState& graph_;
  double scale_;
  std::map<const Node*, const LoRA::Adapter*> adapters_;
};

}  // namespace

void adapt_uses(const Graph& graph, std::span<const LoRA::Adapter> adapters, double scale) {
  Rewiring(graph, adapters, scale).run();
}

Value update_of(const LoRA::Adapter& adapter, double scale) {
  return cast(times(untraced(adapter.a), untraced(adapter.b) * scale), adapter.weight.dtype());
}

}  // namespace weft::lora
