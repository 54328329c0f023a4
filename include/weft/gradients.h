#pragma once

// Reverse-mode differentiation. Results are ordinary values, so they can be saved and
// differentiated again.

#include <functional>
#include <initializer_list>
#include <optional>
#include <utility>

#include "weft/graph.h"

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

// The Hessian of the sum of `y` times `vectors`, which are shaped like `xs`. The Hessian itself is
// never formed.
Values hessian_vector_product(const Value& y, const WithRespectTo& xs, const Values& vectors,
                              Location where = here());

// The trainable variables that the gradient of `y` reaches, in the order of their creation.
Variables trainable_variables(const Value& y);

// A tensor that is zero but for `rows[i]` added to row `indices[i]`. Indices may repeat.
struct SparseRows {
  Value indices;
  Value rows;
};

// The sparse form of a gradient that comes only from gathers of rows, as an embedding's does.
// A step that uses only this form never computes the dense one.
std::optional<SparseRows> sparse_rows(const Value& gradient);

}  // namespace weft
