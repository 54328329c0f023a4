#pragma once

#include "graph/op/inference.h"

namespace weft {

// How many elements to add or drop at each end of some axes.
struct Margins {
  Dims before;
  Dims after;
};

// From an input with a row of two for each of `count` axes. All are `dynamic` while it is unknown.
Margins read_margins(const Inference& op, int input, int64_t count);

// A size with the margins of one axis added, or taken away.
int64_t with_margins(int64_t size, const Margins& margins, int axis);
int64_t without_margins(int64_t size, const Margins& margins, int axis);

// Margins that mirror a tensor's edges, as the op's "mode" says.
void require_mirror_fits(const OpContext& op, const Shape& inside, const Margins& margins);
Prim mirror_padded(const OpContext& op, Prim x, const Margins& margins);

}  // namespace weft
