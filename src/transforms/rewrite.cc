// One sweep in order, so that each node meets inputs that are already as simple as they get.

#include <algorithm>

#include "transforms/algebra.h"
#include "transforms/common_nodes.h"
#include "transforms/folding.h"
#include "transforms/offsets.h"

namespace weft {
namespace {

// Whether waiting for the node is the same as not waiting.
bool is_inert(const Node* node) {
  return (node->is("Const") || node->is("NoOp") || node->is("_Arg")) && !node->defect &&
         node->control_inputs.empty();
}

void tidy(std::vector<Node*>& control_inputs) {
  std::erase_if(control_inputs, is_inert);
  std::ranges::sort(control_inputs, {}, &Node::id);
  control_inputs.erase(std::unique(control_inputs.begin(), control_inputs.end()),
                       control_inputs.end());
}

// Waiting for a Switch is not waiting for one of its sides, and a change of device is a copy.
bool can_stand_in(const Output& value, const Node& node) {
  const Node& source = *value.node;
  const bool moves =
      !node.device.empty() && node.device != source.device && value.type().dtype != DType::resource;
  return !source.defect && source.op->def.role != Role::fork && (!moves || source.is("Const"));
}

class Rewriter {
 public:
  Rewriter(const Registry& registry, const Evaluator& evaluate)
      : registry_(registry), folder_(evaluate) {}

  std::shared_ptr<Function> run(Function& source) {
    for (Node& node : source.nodes) {
      follow(node.inputs, node.control_inputs);
      replacements_.push_back(replace(node));
    }
    function_->name = source.name;
    function_->results = source.results;
    function_->effects = source.effects;
    follow(function_->results, function_->effects);
    for (const Node* parameter : source.parameters)
      function_->parameters.push_back(replacements_[parameter->id].node);
    return function_;
  }

 private:
  struct Replacement {
    // What to wait for in the node's place.
    Node* node;
    // Empty if they are that node's own.
    std::vector<Output> outputs;
  };

  void follow(std::vector<Output>& values, std::vector<Node*>& control_inputs) const {
    for (Output& value : values) {
      const Replacement& replacement = replacements_[value.node->id];
      value = replacement.outputs.empty() ? Output{replacement.node, value.index}
                                          : replacement.outputs[value.index];
    }
    for (Node*& input : control_inputs) input = replacements_[input->id].node;
    tidy(control_inputs);
  }

  Replacement replace(Node& node) {
    if (node.defect) return {add(std::move(node))};
    if (const std::optional<Tensors> values = folder_.fold(node))
      return add_constants(node, *values);
    if (const auto same = equivalent_inputs(node);
        same && node.control_inputs.empty() && can_stand_in(same->front(), node))
      return {same->front().node, *same};
    if (std::optional<Node> cast = take_cast_of_table(node)) {
      cast->inputs = {output_of(*add(std::move(node)))};
      return {add(std::move(*cast))};
    }
    reduce_strength(node, registry_);
    bind_offsets(node, registry_, [&](const Tensor& value) { return add_constant(node, value); });
    return {add(std::move(node))};
  }

  Node* add(Node node) { return common_.find_or_add(std::move(node), *function_); }

  Output add_constant(const Node& node, const Tensor& value, std::vector<Node*> after = {}) {
    return output_of(*add({
        .name = node.name,
        .op_name = "Const",
        .control_inputs = std::move(after),
        .attrs = {{"value", value}, {"dtype", value.dtype()}},
        .where = node.where,
        .op = &registry_.get("Const"),
        .outputs = {{value.dtype(), value.shape()}},
    }));
  }

  Replacement add_constants(const Node& node, const Tensors& values) {
    // They wait for all that the node did.
    std::vector<Node*> after = node.control_inputs;
    for (const Output& input : node.inputs) after.push_back(input.node);
    tidy(after);
    Replacement replacement{};
    for (const Tensor& value : values) {
      replacement.node = replacement.outputs.emplace_back(add_constant(node, value, after)).node;
    }
    return replacement;
  }

  const Registry& registry_;
  ConstantFolder folder_;
  CommonNodes common_;
  std::shared_ptr<Function> function_ = std::make_shared<Function>();
  std::vector<Replacement> replacements_;
};

}  // namespace

std::shared_ptr<Function> rewrite(Function&& function, const Registry& registry,
                                  const Evaluator& evaluate) {
  return Rewriter(registry, evaluate).run(function);
}

}  // namespace weft
