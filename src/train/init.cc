#include "weft/init.h"

#include <cmath>

#include "weft/ops/random.h"

namespace weft::init {
namespace {

// Of a standard normal distribution that is cut off at two.
constexpr double truncated_stddev = 0.87962566103423978;

// How many inputs feed each output of a kernel, and the reverse.
struct Fans {
  explicit Fans(const Shape& shape) {
    const int rank = shape.rank();
    if (rank <= 0 || shape.count() <= 0) return;
    const auto count = static_cast<double>(shape.count());
    in = rank == 1 ? count : count / static_cast<double>(shape[-1]);
    out = rank == 1 ? count : count / static_cast<double>(shape[-2]);
  }

  double in = 1, out = 1;
};

double glorot_variance(Fans fans) { return 2 / (fans.in + fans.out); }
double he_variance(Fans fans) { return 2 / fans.in; }

Initializer uniform_with(double variance) {
  const double limit = std::sqrt(3 * variance);
  return uniform(-limit, limit);
}

Initializer normal_with(double variance) {
  return truncated_normal(std::sqrt(variance) / truncated_stddev);
}

Initializer scaled(Initializer (*distribution)(double), double (*variance)(Fans)) {
  return [=](Graph& graph, DType dtype, const Shape& shape) {
    return distribution(variance(Fans(shape)))(graph, dtype, shape);
  };
}

}  // namespace

Initializer zeros() { return constant(0); }
Initializer ones() { return constant(1); }

Initializer constant(double value) {
  return [=](Graph& graph, DType dtype, const Shape& shape) {
    return broadcast_to(graph.constant(Tensor::scalar(value).cast(dtype)), shape.dims());
  };
}

Initializer uniform(double low, double high) {
  return [=](Graph& graph, DType dtype, const Shape& shape) {
    return random_uniform(graph, shape.dims(), {low, high, dtype});
  };
}

Initializer normal(double stddev, double mean) {
  return [=](Graph& graph, DType dtype, const Shape& shape) {
    return random_normal(graph, shape.dims(), {mean, stddev, dtype});
  };
}

Initializer truncated_normal(double stddev, double mean) {
  return [=](Graph& graph, DType dtype, const Shape& shape) {
    return random_truncated_normal(graph, shape.dims(), {mean, stddev, dtype});
  };
}

Initializer glorot_uniform() { return scaled(uniform_with, glorot_variance); }
Initializer glorot_normal() { return scaled(normal_with, glorot_variance); }
Initializer he_uniform() { return scaled(uniform_with, he_variance); }
Initializer he_normal() { return scaled(normal_with, he_variance); }

}  // namespace weft::init
