#pragma once

// Random numbers. Each function draws new ones on every step, from a stream of its own. The streams
// follow from GraphOptions::seed and the order of the calls. A checkpoint holds how far each has
// got.

#include <optional>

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

// These two have the shape and the dtype of `x`.
Value random_uniform_like(const Value& x, Location where = here());
Value random_normal_like(const Value& x, Location where = here());

// From `low` up to but not including `high`, which are scalars.
Value random_int(Graph graph, const Ints& shape, const Operand& low, const Operand& high,
                 DType dtype = i32, Location where = here());
// Bools that are true with `probability`, which broadcasts to `shape`.
Value random_bernoulli(Graph graph, const Ints& shape, const Operand& probability = 0.5,
                       Location where = here());

// These four have a scale of one.
Value random_exponential(Graph graph, const Ints& shape, DType dtype = f32,
                         Location where = here());
Value random_gumbel(Graph graph, const Ints& shape, DType dtype = f32, Location where = here());
Value random_laplace(Graph graph, const Ints& shape, DType dtype = f32, Location where = here());
// One for each element of `concentration`, by which it has a gradient.
Value random_gamma(const Value& concentration, Location where = here());

struct CategoricalOptions {
  // The axis of the classes, which the result lacks.
  int axis = -1;
  // If given, the result has a last axis of so many draws.
  std::optional<std::int64_t> count;
};

// Classes, as i32, with the probabilities `softmax(logits)`. A logit of -infinity is never drawn.
Value random_categorical(const Value& logits, const CategoricalOptions& options = {},
                         Location where = here());

// The i32s below `count`, in a random order.
Value random_permutation(Graph graph, const Operand& count, Location where = here());
// The slices of `x` along `axis`, in a random order.
Value random_permutation(const Value& x, int axis = 0, Location where = here());

}  // namespace weft
#pragma GCC visibility pop
