#pragma once

// Each of these draws new numbers on every step, from a stream of its own. The streams follow from
// GraphOptions::seed and the order of the calls. A checkpoint holds how far each has got.

#include "weft/graph.h"
#include "weft/ops/array.h"

#pragma GCC visibility push(default)
namespace weft {

struct UniformOptions {
  double low = 0;
  double high = 1;
  DType dtype = f32;
};

struct NormalOptions {
  double mean = 0;
  double stddev = 1;
  DType dtype = f32;
};

Value random_uniform(Graph graph, const Ints& shape, UniformOptions options = {},
                     Location where = here());
Value random_normal(Graph graph, const Ints& shape, NormalOptions options = {},
                    Location where = here());
// Leaves out what lies more than two `stddev` from the mean.
Value random_truncated_normal(Graph graph, const Ints& shape, NormalOptions options = {},
                              Location where = here());

}  // namespace weft
#pragma GCC visibility pop
