#include "weft/value.h"

#include "core/dtypes.h"
#include "core/tensors.h"
#include "graph/build/builder.h"
#include "graph/build/successors.h"

namespace weft {
namespace {

std::shared_ptr<Node> owned_by_graph(Node* node) {
  return {node->owner->graph->shared_from_this(), node};
}

}  // namespace

Output GraphAccess::output(const Value& value) {
  require(value.node_ != nullptr, "the Value is default-constructed and refers to nothing");
  return {latest(*value.node_), value.index_};
}

Node* GraphAccess::node(const Effect& effect) {
  require(effect.node_ != nullptr, "the Effect is default-constructed and refers to nothing");
  return latest(*effect.node_);
}

Value GraphAccess::value(Output output) {
  Value value;
  value.node_ = owned_by_graph(output.node);
  value.index_ = output.index;
  return value;
}

Effect GraphAccess::effect(Node* node) {
  Effect effect;
  effect.node_ = owned_by_graph(node);
  return effect;
}

DType Value::dtype() const { return GraphAccess::output(*this).type().dtype; }
const Shape& Value::shape() const { return GraphAccess::output(*this).type().shape; }
std::string Value::name() const { return GraphAccess::output(*this).name(); }
Graph Value::graph() const { return Effect(*this).graph(); }

Effect::Effect(const Value& value) : node_(owned_by_graph(GraphAccess::output(value).node)) {}
std::string Effect::name() const { return GraphAccess::node(*this)->name; }
Graph Effect::graph() const { return GraphAccess::graph(*GraphAccess::node(*this)->owner->graph); }

Value Operand::resolve(Graph graph, DType dtype) const {
  if (!literal_) return value_;
  const Tensor literal = is_bytes(dtype) ? literal_.cast(dtype) : Tensor();
  const auto real = [](const Tensor& scalar) { return scalar.cast(f64).item<double>(); };
  if (!literal || (!is_float(real_type_of(dtype)) && real(literal) != real(literal_))) {
    throw Error(Code::invalid_argument, cat("the literal ", real(literal_), " is not a ", dtype),
                {}, where_);
  }
  return graph.constant(literal, where_);
}

Values apply(std::string_view op, const Values& inputs, Attrs attrs, Location where) {
  if (inputs.empty() || !inputs[0]) {
    throw Error(Code::invalid_argument, cat(op, " needs a Value as its first input"), {}, where);
  }
  return inputs[0].graph().apply(op, inputs, std::move(attrs), where);
}

Effect group(const Effects& effects, Location where) {
  if (effects.empty()) throw Error(Code::invalid_argument, "there is nothing to group", {}, where);
  Graph graph = effects[0].graph();
  const auto after = graph.after(effects);
  return graph.effect("NoOp", {}, {}, where);
}

}  // namespace weft
