#pragma once

#include <cmath>
#include <random>

#include "model/fixtures.h"
#include "support/elements.h"

namespace weft::test {

inline Tensor normal(const Dims& dims, unsigned seed, float deviation = 1) {
  const Tensor tensor(f32, dims);
  std::mt19937 random(seed);
  std::normal_distribution<float> distribution;
  for (float& x : tensor.data<float>()) x = deviation * distribution(random);
  return tensor;
}

// Rows whose every sixteenth element is thirty times the others.
inline Tensor with_outliers(const Dims& dims, unsigned seed) {
  const Tensor tensor = normal(dims, seed);
  for (std::int64_t i = 0; i < tensor.count(); i += 16) tensor.data<float>()[i] *= 30;
  return tensor;
}

// As a share of the norm of `wanted`.
inline double distance(const Tensor& got, const Tensor& wanted) {
  REQUIRE(got.shape() == wanted.shape());
  const Numbers a = numbers_in(got), b = numbers_in(wanted);
  double error = 0, norm = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    error += (a[i] - b[i]) * (a[i] - b[i]);
    norm += b[i] * b[i];
  }
  return std::sqrt(error / norm);
}

}  // namespace weft::test
