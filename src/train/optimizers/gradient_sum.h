#pragma once

#include <string>

#include "weft/graph.h"

namespace weft::train {

// A running sum of one variable's gradients, which is added to in place.
struct GradientSum {
  Effect add(const Value& gradient) const;
  // With `is_used`, a gradient of those rows, each once.
  Value read() const;
  // Zeroes it, once `sum`, which `read` gave, has been computed.
  Effect clear(const Value& sum) const;

  Variable total;
  // Whether each row has been added to. It may be empty; if not, every gradient must be rows.
  Variable is_used;
};

// Makes its variables, beside `variable`.
GradientSum new_gradient_sum(const std::string& name, const Variable& variable, bool keeps_rows);

}  // namespace weft::train
