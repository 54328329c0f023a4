// A tensor can grow in place only along its first axis. A loop variable that grows along another,
// as a decoder's cache of [batch, heads, length, width] does, is therefore kept with that axis
// first. Its users see it through a transpose, which is only a view.

#include <algorithm>
#include <map>
#include <numeric>

#include "core/dims.h"
#include "core/dtypes.h"
#include "core/tensors.h"
#include "graph/build/functional.h"
#include "graph/op/function_signature.h"
#include "graph/op/resolve.h"
#include "transforms/passes.h"

namespace weft {
namespace {

struct Growth {
  const Node* concat;
  int axis, rank;
};
// By variable.
using Growths = std::map<int, Growth>;

Growths growths_of(const Node& loop) {
  if (loop.defect || loop.op->def.role != Role::loop) return {};
  const Function &body = *loop.attr<FunctionRef>("body"), &test = *loop.attr<FunctionRef>("cond");
  const std::size_t count = loop.inputs.size();
  if (body.parameters.size() != count || body.results.size() != count ||
      test.parameters.size() != count)
    return {};
  Growths growths;
  for (int i = 0; i < int(count); ++i) {
    const Node& next = *through_identities(body.results[i]).node;
    if (next.defect || !next.is("ConcatV2") || !is_plain(next.outputs[0].dtype) ||
        through_identities(next.inputs[0]).node != body.parameters[i])
      continue;
    const Tensor* const given = constant_value(next.inputs.back());
    const Shape& shape = loop.inputs[i].type().shape;
    if (!given || given->count() != 1 || !shape.has_rank()) continue;
    const int64_t signed_axis = to_ints(*given)[0];
    const int64_t axis = signed_axis < 0 ? signed_axis + shape.rank() : signed_axis;
    // With the last axis first, every user would read it in strides.
    if (axis < 0 || axis >= shape.rank() - 1 ||
        std::ranges::count(subrange(shape.dims(), 0, int(axis)), 1) == axis)
      continue;
    growths[i] = {&next, int(axis), shape.rank()};
  }
  return growths;
}

// Copies a function node by node, and may put others in between.
class Copier {
 public:
  Copier(const Function& source, const Registry& registry) : source_(source), registry_(registry) {
    function_->name = source.name;
  }

  // With the inputs that it has in the copy.
  Node followed(Node node) const {
    for (Output& input : node.inputs) input = copy_of(input);
    for (Node*& input : node.control_inputs) input = nodes_[input->id];
    return node;
  }

  // It stands for the source's next node.
  Node* add(Node node) { return nodes_.emplace_back(function_->add(std::move(node))); }
  void replace(Output original, Output value) { replaced_[original] = value; }

  Output copy_of(Output value) const {
    const auto found = replaced_.find(value);
    return found == replaced_.end() ? Output{nodes_[value.node->id], value.index} : found->second;
  }

  Output constant(const Node& near, const Tensor& value) {
    return add_op(near, "Const", {}, {{"value", value}, {"dtype", value.dtype()}});
  }

  Output with_axis_first(const Node& near, Output value, const Growth& growth) {
    return transpose(near, value, order_of(growth));
  }

  Output with_axis_back(const Node& near, Output value, const Growth& growth) {
    Dims order(growth.rank);
    std::iota(order.begin(), order.end(), 0);
    std::rotate(order.begin(), order.begin() + 1, order.begin() + growth.axis + 1);
    return transpose(near, value, order);
  }

  static void move_axis_first(TensorType& type, const Growth& growth) {
    if (type.shape.rank() != growth.rank) {
      type.shape = Shape::unknown();
      return;
    }
    Dims dims;
    for (const int64_t axis : order_of(growth)) dims.push_back(type.shape.dims()[axis]);
    type.shape = dims;
  }

  std::shared_ptr<Function> finish() && {
    for (const Node* node : source_.parameters) function_->parameters.push_back(nodes_[node->id]);
    for (const Output& result : source_.results) function_->results.push_back(copy_of(result));
    for (const Node* node : source_.effects) function_->effects.push_back(nodes_[node->id]);
    return std::move(function_);
  }

 private:
  static Dims order_of(const Growth& growth) {
    Dims order(growth.rank);
    std::iota(order.begin(), order.end(), 0);
    std::rotate(order.begin(), order.begin() + growth.axis, order.begin() + growth.axis + 1);
    return order;
  }

  Output transpose(const Node& near, Output value, const Dims& order) {
    return add_op(near, "Transpose", {value, constant(near, Tensor::of(order))}, {});
  }

  Output add_op(const Node& near, const char* op, std::vector<Output> inputs, Attrs attrs) {
    Node node{.name = near.name,
              .op_name = op,
              .inputs = std::move(inputs),
              .attrs = std::move(attrs),
              .device = near.device,
              .where = near.where,
              .op = &registry_.get(op)};
    resolve_leniently(node);
    return {function_->add(std::move(node)), 0};
  }

  const Function& source_;
  const Registry& registry_;
  std::shared_ptr<Function> function_ = std::make_shared<Function>();
  std::vector<Node*> nodes_;
  std::map<Output, Output> replaced_;
};

// The body, or the condition.
FunctionRef with_axes_first(const Function& function, const Growths& growths,
                            const Registry& registry) {
  Copier copier(function, registry);
  std::map<int, Output> grown, parameters;
  for (const Node& original : function.nodes) {
    Node node = copier.followed(original);
    const auto found = std::ranges::find_if(growths, [&](const auto& entry) {
      return entry.second.concat == &original || function.parameters[entry.first] == &original;
    });
    if (found == growths.end()) {
      copier.add(std::move(node));
      continue;
    }
    const auto& [variable, growth] = *found;
    if (growth.concat == &original) {
      // What its first input waited for still comes first.
      node.control_inputs.push_back(node.inputs[0].node);
      node.inputs[0] = parameters.at(variable);
      for (std::size_t i = 1; i + 1 < node.inputs.size(); ++i)
        node.inputs[i] = copier.with_axis_first(original, node.inputs[i], growth);
      node.inputs.back() =
          copier.constant(original, Tensor::scalar(0).cast(node.inputs.back().type().dtype));
    }
    Copier::move_axis_first(node.outputs[0], growth);
    const Output moved{copier.add(std::move(node)), 0};
    (growth.concat == &original ? grown : parameters)[variable] = moved;
    copier.replace(output_of(original), copier.with_axis_back(original, moved, growth));
  }
  const auto copy = std::move(copier).finish();
  for (const auto& [variable, value] : grown)
    copy->effects.push_back(std::exchange(copy->results[variable], value).node);
  return copy;
}

}  // namespace

std::shared_ptr<Function> move_growing_axes_first(std::shared_ptr<Function> function,
                                                  const Registry& registry) {
  if (std::ranges::all_of(function->nodes, &Growths::empty, growths_of)) return function;
  Copier copier(*function, registry);
  for (const Node& original : function->nodes) {
    Node node = copier.followed(original);
    const Growths growths = growths_of(original);
    for (const auto& [variable, growth] : growths) {
      node.inputs[variable] = copier.with_axis_first(original, node.inputs[variable], growth);
      Copier::move_axis_first(node.outputs[variable], growth);
    }
    if (!growths.empty()) {
      for (const char* name : {"cond", "body"})
        set_attr(node.attrs, name,
                 make_attr(with_axes_first(*node.attr<FunctionRef>(name), growths, registry)));
      set_attr(node.attrs, "output_shapes", shapes_of(node.outputs));
    }
    Node* const copy = copier.add(std::move(node));
    for (const auto& [variable, growth] : growths)
      copier.replace(output_of(original, variable),
                     copier.with_axis_back(original, {copy, variable}, growth));
  }
  return std::move(copier).finish();
}

}  // namespace weft
