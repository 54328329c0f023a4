// Graph::variable and the Variable class.

#include <utility>

#include "core/text.h"
#include "graph/autodiff/differentiable.h"
#include "graph/build/backward.h"
#include "graph/build/builder.h"
#include "graph/ir/hints.h"

namespace weft {
namespace {

// While it lives, new nodes go to the main function, even from within a branch or a loop's body.
class InMainFunction {
 public:
  explicit InMainFunction(GraphState& graph)
      : graph_(graph), set_aside_(std::exchange(graph.building, nullptr)) {}
  InMainFunction(const InMainFunction&) = delete;
  InMainFunction& operator=(const InMainFunction&) = delete;
  ~InMainFunction() { graph_.building = set_aside_; }

 private:
  GraphState& graph_;
  FunctionBuilder* set_aside_;
};

// The settings in force, less what a node would wait for, and with more of a name.
Graph::Guard unordered(GraphState& graph, std::string_view prefix) {
  NodeSettings settings = graph.settings.back();
  settings.after.clear();
  settings.prefix += prefix;
  return GraphAccess::guard(graph, std::move(settings));
}

// Keeps the variable's shape true to its declaration, which the graph's other shapes follow from.
Effect checked_assignment(const Value& handle, Value value, const Shape& declared, Location where) {
  if (declared.has_rank() && !(declared.is_static() && value.shape().is_static()))
    value = call("EnsureShape", {value}, {{"shape", declared}}, where);
  return handle.graph().effect("AssignVariableOp", {handle, value},
                               {{"validate_shape", declared.is_static()}}, where);
}

// A literal stands for every element.
Value whole_value(const Variable& variable, const Operand& operand) {
  Graph graph = variable.graph();
  Value value = operand.resolve(graph, variable.dtype());
  if (operand.value() || variable.shape().rank() == 0) return value;
  const Value sizes = variable.shape().is_static()
                          ? graph.constant(Tensor::of(variable.shape().dims()), operand.where())
                          : call("VariableShape", {variable.handle()}, {{"out_type", i64}});
  return call("Fill", {sizes, value}, {}, operand.where());
}

const TensorType& content_of(const Value& handle) {
  return *GraphAccess::output(handle).type().content;
}

}  // namespace

Variable Graph::variable(std::string_view name, Shape shape, const Initializer& initializer,
                         VariableOptions options, Location where) {
  const auto refuse_unless = [&](bool holds, const auto&... message) {
    if (holds) return;
    throw Error(Code::invalid_argument, cat("variable ", quote(name), ": ", message...), {}, where);
  };
  refuse_unless(!name.empty(), "needs a name");
  refuse_unless(static_cast<bool>(initializer), "needs an initialiser");

  const InMainFunction in_main(*state_);
  const Guard located = attribute_to(where);
  NodeSettings settings = state_->settings.back();
  if (options.has_full_name) settings.prefix = settings.asked_prefix = "";
  const Guard scoped = GraphAccess::guard(*state_, std::move(settings));
  const std::string inner_prefix = cat(name, '/');
  Value initial;
  {
    const Guard inside = unordered(*state_, inner_prefix);
    initial = initializer(*this, options.dtype, shape);
  }
  refuse_unless(initial && initial.graph() == *this, "its initialiser gave no value of this graph");
  refuse_unless(initial.dtype() == options.dtype && initial.shape().compatible_with(shape), "is ",
                options.dtype, shape, ", but its initialiser gave ", initial.dtype(),
                initial.shape());

  const Guard outside = unordered(*state_, "");
  Node* handle = add_node(*state_, "VarHandleOp", {}, {{"dtype", options.dtype}, {"shape", shape}},
                          where, name);
  set_attr(handle->attrs, "shared_name", handle->name);
  const Guard inside = unordered(*state_, inner_prefix);
  const Effect assignment = checked_assignment(GraphAccess::value({handle}), initial, shape, where);
  state_->variables.push_back({.name = handle->name,
                               .handle = handle,
                               .initializer = GraphAccess::node(assignment),
                               .trainable = options.trainable && is_differentiable(options.dtype),
                               .asked_name = cat(state_->settings.back().asked_prefix, name),
                               .layer_number = options.layer_number});
  return GraphAccess::variable(state_->variables.back());
}

Variable Graph::variable(std::string_view name, const Tensor& initial, Location where) {
  return variable(
      name, initial.shape(),
      [&](Graph& graph, DType, const Shape&) { return graph.constant(initial, where); },
      {.dtype = initial.dtype()}, where);
}

Graph::Guard beside(const Variable& variable) {
  return variable.graph().device(GraphAccess::output(variable.handle()).node->device);
}

std::string Variable::name() const {
  const Node& node = *GraphAccess::output(handle_).node;
  const Attr* hint = find_attr(node.attrs, variable_name_hint);
  return hint && kind_of(*hint) == AttrKind::string ? attr_as<std::string>(*hint) : node.name;
}

bool Variable::trainable() const {
  return GraphAccess::state(graph()).variables[number_].trainable;
}

void Variable::set_trainable(bool is_trainable) const {
  require(!is_trainable || is_differentiable(dtype()), "variable ", quote(name()), " holds ",
          dtype(), ", which cannot be trained");
  GraphAccess::state(graph()).variables[number_].trainable = is_trainable;
}

DType Variable::dtype() const { return content_of(handle_).dtype; }

const Shape& Variable::shape() const { return content_of(handle_).shape; }

Value Variable::read(Location where) const {
  return call("ReadVariableOp", {handle_}, {{"dtype", dtype()}}, where);
}

Effect Variable::assign(const Operand& value) const {
  return checked_assignment(handle_, whole_value(*this, value), shape(), value.where());
}

Effect Variable::assign_add(const Operand& delta) const {
  return graph().effect("AssignAddVariableOp", {handle_, whole_value(*this, delta)}, {},
                        delta.where());
}

Effect Variable::assign_sub(const Operand& delta) const {
  return graph().effect("AssignSubVariableOp", {handle_, whole_value(*this, delta)}, {},
                        delta.where());
}

Effect Variable::scatter_add(const Value& indices, const Value& rows, Location where) const {
  return graph().effect("ResourceScatterAdd", {handle_, indices, rows}, {}, where);
}

}  // namespace weft
