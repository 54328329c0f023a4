#pragma once

// Gradients that are zero but for some rows. Such a gradient is an ordinary dense value, which
// a hint ties to its rows, so a step computes only the form that it uses.

#include "graph/ir/node.h"
#include "weft/gradients.h"

namespace weft {

// The gradient of a tensor or a variable's handle. The indices may have any shape, and are in
// range.
Value row_gradient(const SparseRows& sparse, const Value& table);

// Whether it is such a gradient, or is made of them by sums, casts and scalar factors.
bool has_rows(Output gradient);

// Whether the gradient of this input of a branch or loop should leave it as rows, if it has them.
// That is so for variables. Other values tend to have fewer rows than are gathered from them.
bool prefers_rows(const Value& input);

// For an input that prefers rows: those of its gradient, with i64 indices, or none if it is empty.
SparseRows rows_for(const Value& input, const Value& gradient);

}  // namespace weft
