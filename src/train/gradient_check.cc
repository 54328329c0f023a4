#include <cmath>
#include <ostream>
#include <random>

#include "weft/gradients.h"
#include "weft/ops/complex.h"
#include "weft/ops/math.h"
#include "weft/session.h"

namespace weft {
namespace {

// Under equal weights, errors could cancel: the sum of a softmax has no gradient at all.
Tensor random_weights(const Tensor& like) {
  std::mt19937_64 bits;
  const Tensor weights(f64, like.shape());
  for (double& weight : weights.data<double>()) {
    weight = 0.5 + std::ldexp(static_cast<double>(bits() >> 11), -53);
  }
  return weights.cast(like.dtype());
}

// The cube root of the precision balances rounding against truncation.
double default_step(DType dtype) { return dtype == f64 ? 1e-5 : dtype == f32 ? 5e-3 : 0.1; }
double default_tolerance(DType dtype) { return dtype == f64 ? 1e-6 : dtype == f32 ? 1e-2 : 0.1; }

double weighted_sum(const Tensor& values, const Tensor& weights) {
  const Tensor wide = values.cast(f64).reshaped(weights.shape());
  double total = 0;
  for (std::int64_t i = 0; i < wide.count(); ++i) {
    total += wide.data<double>()[i] * weights.data<double>()[i];
  }
  return total;
}

double central_difference(const Step& evaluate, Tensors point, int input, std::int64_t element,
                          double step, const Tensor& weights) {
  const DType dtype = point[input].dtype();
  const Tensor moved = point[input].cast(f64);
  const double centre = moved.data<double>()[element];
  double rise = 0;
  double run = 0;
  for (const double sign : {1.0, -1.0}) {
    moved.data<double>()[element] = centre + sign * step * std::max(1.0, std::abs(centre));
    point[input] = moved.cast(dtype);
    rise += sign * weighted_sum(evaluate(point)[0], weights);
    run += sign * point[input].cast(f64).data<double>()[element];
  }
  return rise / run;
}

// Complex numbers are checked as real ones, with a last axis for the two parts.

Tensor as_reals(const Tensor& tensor) {
  if (!is_complex(tensor.dtype())) return tensor;
  Dims dims = tensor.shape().dims();
  dims.push_back(2);
  return Tensor::wrap(tensor.dtype() == c64 ? f32 : f64, tensor.bytes(), dims);
}

Value as_reals(const Value& y) {
  return is_complex(y.dtype()) ? stack({real_part(y), imaginary_part(y)}, -1) : y;
}

Value from_reals(const Value& x, DType dtype) {
  if (!is_complex(dtype)) return x;
  const Values parts = split(x, 2, -1);
  return squeeze(make_complex(parts[0], parts[1]), -1);
}

}  // namespace

GradientCheck check_gradients(const std::function<Value(const Values&)>& function,
                              const Tensors& given, const GradientCheckOptions& options,
                              Location where) {
  Graph graph;
  Values inputs;
  Values arguments;
  Values floats;
  Tensors point;
  for (const Tensor& original : given) {
    const Tensor& tensor = point.emplace_back(as_reals(original));
    const std::string name = "input_" + std::to_string(inputs.size());
    inputs.push_back(graph.input(name, tensor.dtype(), tensor.shape(), where));
    arguments.push_back(from_reals(inputs.back(), original.dtype()));
    if (is_float(tensor.dtype())) floats.push_back(inputs.back());
  }
  if (floats.empty() || !function) {
    throw Error(Code::invalid_argument, "a gradient check needs a function and a float input", {},
                where);
  }
  const Value y = as_reals(function(arguments));
  Session session(graph);
  const Step evaluate = session.prepare({.feeds = inputs, .fetches = {y}});
  const Tensor weights = random_weights(evaluate(point)[0]);
  const Tensors analytic = session.prepare({
      .feeds = inputs,
      .fetches = vector_jacobian_product({y}, floats, {graph.constant(weights, where)}, where),
  })(point);

  GradientCheck worst;
  double worst_excess = -1;
  auto gradient = analytic.begin();
  for (int input = 0; input < std::ssize(point); ++input) {
    if (!is_float(point[input].dtype())) continue;
    const DType coarser =
        size_of(y.dtype()) < size_of(point[input].dtype()) ? y.dtype() : point[input].dtype();
    const double tolerance = options.tolerance.value_or(default_tolerance(coarser));
    const Tensor claimed = (gradient++)->cast(f64);
    for (std::int64_t element = 0; element < claimed.count(); ++element) {
      const double exact = claimed.data<double>()[element];
      const double numeric =
          central_difference(evaluate, point, input, element,
                             options.step.value_or(default_step(coarser)), weights.cast(f64));
      const double error = std::abs(exact - numeric) / std::max(1.0, std::abs(numeric));
      const double excess = std::isnan(error) ? INFINITY : error == 0 ? 0 : error / tolerance;
      if (excess <= worst_excess) continue;
      worst_excess = excess;
      worst = {error <= tolerance, input, element, exact, numeric};
    }
  }
  return worst;
}

std::ostream& operator<<(std::ostream& out, const GradientCheck& check) {
  return out << (check.passed ? "passed" : "failed") << ": at worst, element " << check.element
             << " of input " << check.input << " has the gradient " << check.analytic
             << ", and finite differences give " << check.numeric;
}

}  // namespace weft
