#include "weft/graph.h"

#include "core/stored_value.h"
#include "core/text.h"
#include "graph/build/builder.h"
#include "graph/ir/device_name.h"

namespace weft {

Graph::Guard GraphAccess::guard(GraphState& state, NodeSettings settings) {
  state.settings.push_back(std::move(settings));
  return Graph::Guard(state.shared_from_this());
}

Variable GraphAccess::variable(const VariableRecord& record) {
  Variable variable;
  variable.handle_ = value({record.handle, 0});
  variable.number_ = &record - state(variable.graph()).variables.data();
  return variable;
}

Graph::Guard::Guard(std::shared_ptr<GraphState> state) : state_(std::move(state)) {}
Graph::Guard::~Guard() { state_->settings.pop_back(); }

Value Graph::input(std::string_view name, DType dtype, Shape shape, Location where) {
  if (state_->building) {
    throw Error(Code::invalid_argument, "an input cannot be added inside a branch or loop body",
                std::string(name), where);
  }
  const Attrs attrs{{"dtype", dtype}, {"shape", std::move(shape)}};
  return outputs_of(add_node(*state_, "Placeholder", {}, attrs, where, name))[0];
}

Value Graph::constant(const Tensor& value, Location where) {
  return apply("Const", {}, {{"value", as_weight(value.clone())}, {"dtype", value.dtype()}},
               where)[0];
}

Values Graph::apply(std::string_view op, const Values& inputs, Attrs attrs, Location where) {
  return outputs_of(add_node(*state_, op, inputs, std::move(attrs), where));
}

Effect Graph::effect(std::string_view op, const Values& inputs, Attrs attrs, Location where) {
  return GraphAccess::effect(add_node(*state_, op, inputs, std::move(attrs), where));
}

Graph::Guard Graph::scope(std::string_view name) {
  NodeSettings settings = state_->settings.back();
  settings.prefix = state_->names.claim(cat(settings.prefix, name)) + '/';
  settings.asked_prefix += cat(name, '/');
  return GraphAccess::guard(*state_, std::move(settings));
}

Graph::Guard Graph::device(std::string_view name) {
  const std::optional<DeviceName> inner = DeviceName::parse(name);
  require(inner.has_value(), quote(name), " is not a device name such as \"/device:CPU:0\"");
  NodeSettings settings = state_->settings.back();
  const DeviceName outer = DeviceName::parse(settings.device).value_or(DeviceName());
  settings.device = to_string(inner->within(outer));
  return GraphAccess::guard(*state_, std::move(settings));
}

Graph::Guard Graph::after(const Effects& effects) {
  NodeSettings settings = state_->settings.back();
  for (const Effect& effect : effects) settings.after.push_back(GraphAccess::node(effect));
  return GraphAccess::guard(*state_, std::move(settings));
}

Graph::Guard Graph::stage(int number) {
  NodeSettings settings = state_->settings.back();
  settings.stage = number;
  return GraphAccess::guard(*state_, std::move(settings));
}

Graph::Guard Graph::attribute_to(Location where) {
  NodeSettings settings = state_->settings.back();
  if (!settings.where.file) settings.where = where;
  return GraphAccess::guard(*state_, std::move(settings));
}

std::vector<Variable> Graph::variables() const {
  std::vector<Variable> all;
  for (const VariableRecord& record : state_->variables) {
    all.push_back(GraphAccess::variable(record));
  }
  return all;
}

}  // namespace weft
