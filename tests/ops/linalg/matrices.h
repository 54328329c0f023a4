#pragma once

// The tests multiply known factors together, and expect the ops to take them apart again.

#include "ops/math/rows.h"

namespace weft::testing {

inline std::int64_t rows(const Tensor& a) { return a.shape()[-2]; }
inline std::int64_t columns(const Tensor& a) { return a.shape()[-1]; }

inline Tensor matrix(std::int64_t height, std::int64_t width,
                     const std::function<double(std::int64_t, std::int64_t)>& element) {
  return tabulate({height, width}, [&](const Dims& index) { return element(index[0], index[1]); });
}

inline Tensor transposed(const Tensor& a) {
  return matrix(columns(a), rows(a), [&](auto i, auto j) { return at(a, {j, i}); });
}

inline Tensor times(const Tensor& a, const Tensor& b) {
  return matrix(rows(a), columns(b), [&](auto i, auto j) {
    double total = 0;
    for (std::int64_t k = 0; k < columns(a); ++k) total += at(a, {i, k}) * at(b, {k, j});
    return total;
  });
}

inline Tensor eye(std::int64_t size) {
  return matrix(size, size, [](auto i, auto j) { return i == j; });
}

// Well conditioned, with a positive diagonal.
inline Tensor upper_triangular(std::int64_t height, std::int64_t width, double spread = 0.5) {
  const Tensor noise = uniform({height, width}, -spread, spread);
  return matrix(height, width, [&](auto i, auto j) {
    return i > j ? 0 : at(noise, {i, j}) + (i == j ? 2 : 0);
  });
}

// The first columns of a reflection, whose determinant is -1.
inline Tensor orthonormal(std::int64_t height, std::int64_t width) {
  const Tensor v = uniform({height, 1}, 0.5, 2);
  const double norm = at(times(transposed(v), v), {0, 0});
  return matrix(height, width, [&](auto i, auto j) {
    return (i == j) - 2 * at(v, {i, 0}) * at(v, {j, 0}) / norm;
  });
}

// A batch of shape [1, 2].
inline Tensor paired(const Tensor& a, const Tensor& b) {
  Dims dims = a.shape().dims();
  dims.insert(dims.begin(), {1, 2});
  return tabulate(dims, [&](const Dims& index) {
    return at(index[1] == 0 ? a : b, {index.begin() + 2, index.end()});
  });
}

// The rows, and the same again under the ops' old names.
inline std::vector<OpCase> with_batch_versions(std::vector<OpCase> cases) {
  for (OpCase row : std::vector(cases)) {
    row.op = "Batch" + row.op;
    row.dtypes = {f32};
    row.samples.resize(1);
    row.samples[0].differentiate = false;
    cases.push_back(row);
  }
  return cases;
}

}  // namespace weft::testing
