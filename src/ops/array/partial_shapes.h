#pragma once

// For shape rules that also serve while ranks or `const` inputs are unknown.

#include "graph/op/inference.h"

namespace weft {

// A shape of which only the rank is known, or nothing if `rank` is negative.
Shape with_rank(int64_t rank);

// The length of an input that must be a vector, or `dynamic`.
int64_t length_of(const Inference& op, int input);

// The elements of a short integer vector or scalar, as far as the nodes that compute it give them
// away: `dynamic` for one that is unknown or negative. Empty if even their number is unknown.
Dims known_sizes(Output output);

// As `Inference::sizes`, but if the vector is computed as the graph runs, as much of it as the
// nodes that compute it give away.
Shape partial_sizes(const Inference& op, int input);

// A size that is a scalar input, or `dynamic` while its value is unknown.
int64_t partial_size(const Inference& op, int input);

// The shape rule of ops that keep the rank of their first input, and perhaps none of its sizes.
Shapes same_rank(Inference& op);

}  // namespace weft
