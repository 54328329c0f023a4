#include "weft/ops/activations.h"

#include "ops/api/typed_call.h"

namespace weft {
namespace {

bool is_last_axis(const Value& x, int axis) {
  return axis == -1 || (axis >= 0 && axis == x.shape().rank() - 1);
}

// So that exp cannot overflow. No softmax depends on what is taken off.
Value less_greatest(const Value& x, int axis) { return x - stop_gradient(max(x, axis, true)); }

}  // namespace

Value relu(const Value& x, Location where) { return call("Relu", {x}, {}, where); }
Value relu6(const Value& x, Location where) { return call("Relu6", {x}, {}, where); }
Value selu(const Value& x, Location where) { return call("Selu", {x}, {}, where); }
Value softplus(const Value& x, Location where) { return call("Softplus", {x}, {}, where); }
Value softsign(const Value& x, Location where) { return call("Softsign", {x}, {}, where); }

Value leaky_relu(const Value& x, double slope, Location where) {
  // The op keeps its slope as an f32.
  if (x.dtype() != f64) return call("LeakyRelu", {x}, {{"alpha", slope}}, where);
  const auto blame = x.graph().attribute_to(where);
  return weft::where(x > 0, x, x * slope);
}

Value elu(const Value& x, double alpha, Location where) {
  const auto blame = x.graph().attribute_to(where);
  const Value y = call("Elu", {x});
  return alpha == 1 ? y : weft::where(x > 0, y, y * alpha);
}

Value gelu(const Value& x, Location where) {
  constexpr double sqrt_half = 0.70710678118654752440;
  const auto blame = x.graph().attribute_to(where);
  return 0.5 * x * (1 + erf(x * sqrt_half));
}

Value gelu_tanh(const Value& x, Location where) {
  constexpr double sqrt_8_over_pi = 1.59576912160573071176;
  const auto blame = x.graph().attribute_to(where);
  // (1 + tanh(u)) / 2 is sigmoid(2 u).
  return x * sigmoid(x * (square(x) * (0.044715 * sqrt_8_over_pi) + sqrt_8_over_pi));
}

Value silu(const Value& x, Location where) {
  const auto blame = x.graph().attribute_to(where);
  return x * sigmoid(x);
}

Value log_sigmoid(const Value& x, Location where) {
  const auto blame = x.graph().attribute_to(where);
  return -softplus(-x);
}

Value mish(const Value& x, Location where) {
  const auto blame = x.graph().attribute_to(where);
  return x * tanh(softplus(x));
}

Value hard_sigmoid(const Value& x, Location where) {
  const auto blame = x.graph().attribute_to(where);
  return relu6(x + 3) * (1.0 / 6);
}

Value hard_swish(const Value& x, Location where) {
  const auto blame = x.graph().attribute_to(where);
  return x * hard_sigmoid(x);
}

Value glu(const Value& x, int axis, Location where) {
  const auto blame = x.graph().attribute_to(where);
  const Values halves = split(x, 2, axis);
  return halves[0] * sigmoid(halves[1]);
}

Value softmax(const Value& logits, Location where) { return call("Softmax", {logits}, {}, where); }

Value softmax(const Value& logits, int axis, Location where) {
  if (is_last_axis(logits, axis)) return softmax(logits, where);
  const TypedCall typed("softmax", logits, where);
  const Value weights = exp(less_greatest(typed.wide(logits), axis));
  return cast(weights / sum(weights, axis, true), logits.dtype());
}

Value log_softmax(const Value& logits, Location where) {
  return call("LogSoftmax", {logits}, {}, where);
}

Value log_softmax(const Value& logits, int axis, Location where) {
  if (is_last_axis(logits, axis)) return log_softmax(logits, where);
  const TypedCall typed("log_softmax", logits, where);
  const Value shifted = less_greatest(typed.wide(logits), axis);
  return cast(shifted - log(sum(exp(shifted), axis, true)), logits.dtype());
}

}  // namespace weft
