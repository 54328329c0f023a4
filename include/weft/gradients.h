#pragma once

#include <optional>

#include "weft/graph.h"

namespace weft {

// The gradient of the sum of `y` with respect to each of `xs`, or zeros where `y` does not depend
// on it. The results are ordinary values, so they can be saved and differentiated again.
Values gradients(const Value& y, const Values& xs);
Values gradients(const Value& y, const Variables& xs);
// For a braced list, which may mix the two.
Values gradients(const Value& y, std::initializer_list<struct WithRespectTo> xs);

struct WithRespectTo {
  WithRespectTo(Value x) : value(std::move(x)) {}
  WithRespectTo(const Variable& x) : value(x.handle()) {}
  Value value;
};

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
