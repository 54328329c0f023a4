#pragma once

// Looking at values while exploring and debugging.

#include <iosfwd>

#include "weft/session.h"

#pragma GCC visibility push(default)
namespace weft {

// Such as "[?,28,28]", "f32", and "logits: f32[?,10]".
std::ostream& operator<<(std::ostream& out, const Shape& shape);
std::ostream& operator<<(std::ostream& out, DType dtype);
std::ostream& operator<<(std::ostream& out, const Value& value);
std::ostream& operator<<(std::ostream& out, const Variable& variable);

using FedTensors = std::vector<std::pair<Value, Tensor>>;

// Computes values in a session of their own, so with each variable's first value and each random
// stream's first numbers.
Tensor evaluate(const Value& value, const FedTensors& feeds = {});
Tensors evaluate(const Values& values, const FedTensors& feeds = {});
// The same in `session`, as `Session::run` does.
Tensor evaluate(Session session, const Value& value, const FedTensors& feeds = {});
Tensors evaluate(Session session, const Values& values, const FedTensors& feeds = {});

// `x`, which a step writes to stderr whenever it computes the result: use that, or list it among
// the step's effects. The label is the name of `x` if none is given. Long axes lose their middles.
[[nodiscard]] Value print(const Value& x, std::string_view label = {}, Location where = here());
// `x`, but a NaN or an infinity in it, or in its gradient, fails the step with `message`.
[[nodiscard]] Value check_finite(const Value& x, std::string_view message, Location where = here());
// Fails the step with `message` unless every element of `condition` is true.
[[nodiscard]] Effect assert_that(const Value& condition, std::string_view message,
                                 Location where = here());

}  // namespace weft
#pragma GCC visibility pop
