#pragma once

#include "weft/value.h"

#pragma GCC visibility push(default)
namespace weft {

Value relu(const Value& x, Location where = here());
// relu, but at most 6.
Value relu6(const Value& x, Location where = here());
// `slope * x` below zero.
Value leaky_relu(const Value& x, double slope = 0.01, Location where = here());
// `alpha * (exp(x) - 1)` below zero.
Value elu(const Value& x, double alpha = 1, Location where = here());
// elu, scaled so that it keeps a mean of zero and a variance of one.
Value selu(const Value& x, Location where = here());
// The exact form, with erf.
Value gelu(const Value& x, Location where = here());
// The approximation that GPT-2 has.
Value gelu_tanh(const Value& x, Location where = here());
// `x * sigmoid(x)`, also called swish.
Value silu(const Value& x, Location where = here());
// `log(1 + exp(x))`, which does not overflow.
Value softplus(const Value& x, Location where = here());
// `x / (1 + abs(x))`
Value softsign(const Value& x, Location where = here());
Value log_sigmoid(const Value& x, Location where = here());
// `x * tanh(softplus(x))`
Value mish(const Value& x, Location where = here());
// `relu6(x + 3) / 6`, and `x` times that.
Value hard_sigmoid(const Value& x, Location where = here());
Value hard_swish(const Value& x, Location where = here());
// The first half of `axis`, times the sigmoid of the second.
Value glu(const Value& x, int axis = -1, Location where = here());

// Along the last axis, or another.
Value softmax(const Value& logits, Location where = here());
Value softmax(const Value& logits, int axis, Location where = here());
Value log_softmax(const Value& logits, Location where = here());
Value log_softmax(const Value& logits, int axis, Location where = here());

}  // namespace weft
#pragma GCC visibility pop
