#pragma once

// Differentiation, in reverse and in forward mode. Results are ordinary values, so they can be
// saved and differentiated again.

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <iosfwd>
#include <optional>
#include <utility>

#include "weft/graph.h"

#pragma GCC visibility push(default)
namespace weft {

// What to differentiate by: a Value or a Variable, a vector of either, or a braced list of both.
class WithRespectTo {
 public:
  struct Item {
    Item(Value x) : value(std::move(x)) {}
    Item(const Variable& x) : value(x.handle()) {}
    Value value;
  };

  WithRespectTo(Value x) : values_{std::move(x)} {}
  WithRespectTo(const Variable& x) : values_{x.handle()} {}
  WithRespectTo(Values xs) : values_(std::move(xs)) {}
  WithRespectTo(const Variables& xs);
  WithRespectTo(std::initializer_list<Item> xs);

  // A variable appears as its handle.
  const Values& values() const { return values_; }

 private:
  Values values_;
};

// The gradient of the sum of `y` with respect to each of `xs`, or zeros where `y` does not depend
// on it. A variable's gradient is the sum over all of its reads.
Values gradients(const Value& y, const WithRespectTo& xs, Location where = here());

// The gradients of the sum of `ys[i] * vectors[i]`, with each vector held constant.
Values vector_jacobian_product(const Values& ys, const WithRespectTo& xs, const Values& vectors,
                               Location where = here());

// Forward mode: the rate at which each of `ys` changes as `xs` move along `vectors`, which are
// shaped like them.
Values jacobian_vector_product(const Values& ys, const WithRespectTo& xs, const Values& vectors,
                               Location where = here());

// The Hessian of the sum of `y` times `vectors`, which are shaped like `xs`. The Hessian itself is
// never formed.
Values hessian_vector_product(const Value& y, const WithRespectTo& xs, const Values& vectors,
                              Location where = here());

// For each of `xs`, the derivative of every element of `y` by every element of it: the axes of `y`,
// and then its own. It vectorises a backward pass for each element of `y`, or a forward pass for
// each element of `xs` if those are fewer.
Values jacobian(const Value& y, const WithRespectTo& xs, Location where = here());

// `y`, with another gradient. `gradient` runs once, now. From the gradient `dy` of the result it
// gives one for each of `xs`, or an empty Value for zeros. It may use any value from outside.
// No gradient flows into `y` itself.
Value custom_gradient(const Value& y, const WithRespectTo& xs,
                      const std::function<Values(const Value& dy)>& gradient,
                      Location where = here());

// The trainable variables that the gradient of `y` reaches, in the order of their creation.
Variables trainable_variables(const Value& y);

// A tensor that is zero but for `rows[i]` added to row `indices[i]`. Indices may repeat.
struct SparseRows {
  Value indices;
  Value rows;
};

// The sparse form of a gradient that comes only from gathers of rows, as an embedding's does, or of
// sums, casts and scalar multiples of such. A step that uses only this form never computes the
// dense one.
std::optional<SparseRows> sparse_rows(const Value& gradient);
// The way back: a gradient for `table` that has these rows. The indices must be in range.
Value gradient_of_rows(const SparseRows& sparse, const Variable& table, Location where = here());

// Both have defaults that suit the dtype. f64 gives by far the sharpest check.
struct GradientCheckOptions {
  // How far an element is moved each way, times its magnitude if that is over one.
  std::optional<double> step;
  // The error that is allowed, likewise times the gradient's magnitude.
  std::optional<double> tolerance;
};

// The outcome, and the element whose gradient was worst.
struct GradientCheck {
  bool passed = true;
  int input = 0;
  // In row-major order.
  std::int64_t element = 0;
  double analytic = 0;
  double numeric = 0;
};

std::ostream& operator<<(std::ostream& out, const GradientCheck& check);

// Compares the gradients of `function`, under random weights, with central differences at `point`.
// It is called once, on inputs of a new graph. Each float element of `point` takes two runs.
GradientCheck check_gradients(const std::function<Value(const Values&)>& function,
                              const Tensors& point, const GradientCheckOptions& options = {},
                              Location where = here());

}  // namespace weft
#pragma GCC visibility pop
