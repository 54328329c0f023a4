#include "graph/build/backward.h"

#include "graph/build/builder.h"

namespace weft {

Backward::Backward(const Node& node, Values inputs, Values outputs, Values output_gradients,
                   std::vector<bool> wanted)
    : OpContext(node),
      inputs_(std::move(inputs)),
      outputs_(std::move(outputs)),
      output_gradients_(std::move(output_gradients)),
      wanted_(std::move(wanted)) {}

Value Backward::dy(int output) const {
  return has_dy(output) ? output_gradients_[output] : zero_gradient(out(output));
}

Attrs Backward::attrs(std::initializer_list<std::string_view> names) const {
  Attrs chosen;
  for (const std::string_view name : names) {
    if (const Attr* attr = find_attr(node().attrs, name)) chosen.emplace_back(name, *attr);
  }
  return chosen;
}

Values no_gradient(const Backward&) { return {}; }

Value call(std::string_view op, const Values& inputs, Attrs attrs, Location where) {
  const Values outputs = apply(op, inputs, std::move(attrs), where);
  require(!outputs.empty(), op, " has no output");
  return outputs[0];
}

Value zero_gradient(const Value& x) {
  if (x.dtype() != DType::resource) return call("ZerosLike", {x});
  const auto& content = GraphAccess::output(x).type().content;
  require(content != nullptr, "the type of the variable behind ", quote(x.name()), " is unknown");
  return call("ZerosLike", {call("ReadVariableOp", {x}, {{"dtype", content->dtype}})});
}

Value unbroadcast(const Value& gradient, const Value& x) {
  if (x.shape().is_static() && x.shape() == gradient.shape()) return gradient;
  const Value shape = call("Shape", {x});
  const Value axes = call("BroadcastGradientArgs", {shape, call("Shape", {gradient})});
  const Value summed = call("Reshape", {call("Sum", {gradient, axes}), shape});
  refine_shape(summed, x.shape());
  return summed;
}

}  // namespace weft
