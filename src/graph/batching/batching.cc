#include "graph/batching/batching.h"

#include <algorithm>

#include "core/dtypes.h"
#include "graph/autodiff/saved_gradient.h"
#include "graph/batching/example_loop.h"
#include "graph/build/backward.h"
#include "graph/build/derived_nodes.h"
#include "graph/build/function_copy.h"
#include "graph/ir/types.h"
#include "graph/op/blame.h"
#include "graph/op/function_signature.h"

namespace weft {
namespace {

Values measure_an_example(const Batching& op) {
  Values inputs = op.ins();
  for (int i = 0; i < op.input_count(); ++i) {
    if (!is_handle(inputs[i].dtype())) inputs[i] = op.specimen(i);
  }
  return op.apply(inputs);
}

// Whether each output is a tensor that is sure to have one shape in all examples.
bool outputs_stack(const Batching& op) {
  const Node& node = op.node();
  const std::vector<const ArgSchema*> args = input_args(node);
  bool shapes_follow_shapes = node.op->def.lower != nullptr;
  for (int i = 0; i < op.input_count(); ++i) {
    if (op.varies(i) && is_handle(op.in(i).dtype())) return false;
    if (op.varies(i) && args[i]->is_const) shapes_follow_shapes = false;
  }
  for (int i = 0; i < op.output_count(); ++i) {
    if (!op.varying_outputs()[i] || is_handle(op.out_dtype(i))) return false;
    if (!shapes_follow_shapes && !op.out_shape(i).is_static()) return false;
  }
  return true;
}

Values outputs_for_batch(const Batching& op) {
  const Node& node = op.node();
  const OpDef& def = node.op->def;
  GraphState& graph = GraphAccess::state(op.graph());
  if (def.role != Role::compute && !runs_functions(node)) throw NeedsLoop();
  if (!any_set(mask_of(op.mapped())) && !op.variation().draws(node))
    return copy_onto(graph, node, op.ins());
  if (def.reads_only_shapes) return measure_an_example(op);
  if (def.batch && (node.is("IdentityN") || !has_own_gradient(node))) {
    Values outputs = def.batch(op);
    if (outputs.size() == node.outputs.size()) return outputs;
  }
  if (runs_functions(node) || !outputs_stack(op)) throw NeedsLoop();
  return loop_over_examples(op.batch(), op.mapped(), node.outputs,
                            [&](const Values& inputs) { return copy_onto(graph, node, inputs); });
}

// Gives the outputs what was known of one example's.
std::vector<Mapped> fitted(const Batching& op, const Values& outputs) {
  std::vector<Mapped> mapped;
  for (int i = 0; i < op.output_count(); ++i) {
    const bool varies = op.varying_outputs()[i];
    const TensorType& example = op.node().outputs[i];
    const TensorType expected = varies ? op.batch().type(example) : example;
    const Output output = GraphAccess::output(outputs[i]);
    TensorType& type = output.node->outputs[output.index];
    if (type.dtype != expected.dtype || !type.shape.compatible_with(expected.shape)) {
      fail(Code::internal, "output ", i, " of a batch must be ", expected.dtype, expected.shape,
           ", got ", type.dtype, type.shape);
    }
    if (output.node->owner == &current_function(GraphAccess::state(op.graph())))
      type = refined_type(type, expected);
    mapped.push_back({outputs[i], varies});
  }
  return mapped;
}

class Batcher {
 public:
  Batcher(const Function& function, const Batch& batch, Variation& variation)
      : function_(function),
        batch_(batch),
        variation_(variation),
        graph_(GraphAccess::state(batch.graph())),
        outputs_(function.nodes.size()),
        last_added_(function.nodes.size()) {}

  std::vector<Mapped> run(const std::vector<Mapped>& arguments) {
    for (std::size_t i = 0; i < arguments.size(); ++i)
      outputs_[function_.parameters[i]->id] = {arguments[i]};
    std::vector<Node*> roots = function_.effects;
    for (const Output& result : function_.results) roots.push_back(result.node);
    const std::vector<bool> is_needed = ancestors(function_, roots);
    for (const Node& node : function_.nodes) {
      if (is_needed[node.id] && outputs_[node.id].empty()) add(node);
    }
    return mapped(function_.results);
  }

 private:
  std::vector<Mapped> mapped(const std::vector<Output>& outputs) const {
    std::vector<Mapped> values;
    for (const Output& output : outputs) values.push_back(outputs_[output.node->id][output.index]);
    return values;
  }

  void add(const Node& node) {
    NodeSettings settings = settings_like(graph_, node, graph_.settings.back().prefix);
    for (const Node* before : node.control_inputs) {
      // The builder orders those that touch state.
      if (last_added_[before->id] && !(touches_state(*before) && touches_state(node)))
        settings.after.push_back(last_added_[before->id]);
    }
    const auto guard = GraphAccess::guard(graph_, std::move(settings));
    Function& target = current_function(graph_);
    const std::size_t count = target.nodes.size();
    try {
      const Batching op(node, mapped(node.inputs), batch_, variation_);
      outputs_[node.id] = fitted(op, outputs_for_batch(op));
    } catch (const Error& error) {
      throw blame(node, error);
    }
    if (target.nodes.size() > count) last_added_[node.id] = &target.nodes.back();
  }

  const Function& function_;
  const Batch& batch_;
  Variation& variation_;
  GraphState& graph_;
  // Both by the id of a node of `function_`.
  std::vector<std::vector<Mapped>> outputs_;
  std::vector<Node*> last_added_;
};

}  // namespace

Batching::Batching(const Node& node, std::vector<Mapped> inputs, const Batch& batch,
                   Variation& variation)
    : OpContext(node),
      inputs_(std::move(inputs)),
      batch_(batch),
      variation_(variation),
      varying_outputs_(variation.of_outputs(node, mask_of(inputs_))) {}

Values Batching::ins() const {
  Values values;
  for (const Mapped& input : inputs_) values.push_back(input.value);
  return values;
}

Value Batching::specimen(int input) const {
  if (!varies(input)) return in(input);
  const Value zero = graph().constant(Tensor(in(input).dtype(), Shape()), {});
  const Value zeros = call("BroadcastTo", {zero, example_sizes(in(input))});
  refine_shape(zeros, shape(input));
  return zeros;
}

Shape Batching::shape(int input) const {
  const Value& x = in(input);
  return varies(input) && x.dtype() != DType::variant ? example_shape(x.shape()) : x.shape();
}

Values Batching::apply(const Values& inputs, const Attrs& changes) const {
  return apply_like(GraphAccess::state(graph()), node(), inputs, changes);
}

Mask mask_of(const std::vector<Mapped>& values) {
  Mask mask;
  for (const Mapped& value : values) mask.push_back(value.varies);
  return mask;
}

std::vector<Mapped> batch_function(const Function& function, const std::vector<Mapped>& arguments,
                                   const Batch& batch, Variation& variation) {
  return Batcher(function, batch, variation).run(arguments);
}

}  // namespace weft
