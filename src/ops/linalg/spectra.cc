// Eigenvalues and singular values: reflections leave two diagonals, and rotations one.

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <optional>

#include "ops/linalg/rotations.h"

namespace weft::linalg {
namespace {

// Divides `a` by a power of two, so that sums of squares neither overflow nor vanish. Gives the
// exponent, unless an element is not finite.
std::optional<int> normalize(Part a) {
  double greatest = 0, nothing = 0;
  for (int64_t i = 0; i < a.rows; ++i) {
    const double* const row = &a(i, 0);
#pragma omp simd reduction(max : greatest) reduction(+ : nothing)
    for (int64_t j = 0; j < a.columns; ++j) {
      greatest = std::max(greatest, std::abs(row[j]));
      nothing += row[j] * 0;
    }
  }
  if (nothing != 0) return std::nullopt;
  const int exponent = greatest > 0 ? std::clamp(std::ilogb(greatest), -1022, 1022) : 0;
  scale(a, std::ldexp(1.0, -exponent));
  return exponent;
}

void fill_with_nan(std::initializer_list<Matrix> matrices) {
  for (const Matrix& matrix : matrices) std::fill_n(matrix.elements, matrix.count(), NAN);
}

// The positions of the values, in the order of their keys.
Dims order_by(const std::vector<double>& values, double (*key)(double)) {
  Dims order = first_axes(int(values.size()));
  std::ranges::sort(order, {}, [&](int64_t i) { return std::pair(key(values[i]), i); });
  return order;
}

// Of a matrix that is not wide. `u` has at least as many columns, and `v` is square, or both have
// none. The rest of `u` is that of the identity.
bool decompose(Part a, double* values, Part u, Part v) {
  const int64_t size = a.columns;
  const Scratch left(size, a.rows, a.threads);
  const bool has_vectors = v.columns > 0;
  if (a.rows >= 2 * size) {
    triangularize(a, left);
    for (int64_t i = 1; i < size; ++i) std::fill_n(&a(i, 0), i, 0);
    if (!decompose(a.block(0, 0, size, size), values, u.block(0, 0, size, v.columns), v))
      return false;
  } else {
    const Scratch right(size - 1, size - 1, a.threads);
    Diagonals diagonals = bidiagonalize(a, left, right);
    Basis of_rows(v.columns, a.threads), of_columns(v.columns, a.threads);
    if (!diagonalize_bidiagonal(diagonals, of_rows, of_columns)) return false;
    const Dims order = order_by(diagonals.main, [](double x) { return -std::abs(x); });
    for (int64_t i = 0; i < size; ++i) values[i] = std::abs(diagonals.main[order[i]]);
    if (!has_vectors) return true;
    of_rows.write_columns(order, u);
    of_columns.write_columns(order, v);
    for (int64_t i = 0; i < size; ++i) {
      for (int64_t j = 0; j < size; ++j) u(i, j) *= std::copysign(1, diagonals.main[order[j]]);
    }
    reflect(right, v.from(1, 0));
  }
  if (has_vectors) reflect(left, u);
  return true;
}

}  // namespace

void symmetric_eigen(Matrix a, Matrix values, Matrix vectors) {
  if (a.count() == 0) return;
  const int64_t size = a.rows;
  const Scratch work(size, size, a.threads), reflectors(size - 1, size - 1, a.threads);
  copy(Part(a).transposed(), work);
  for (int64_t i = 1; i < size; ++i) std::copy_n(&Part(a)(i, 0), i, &work(i, 0));
  const std::optional<int> exponent = normalize(work);
  if (!exponent) return fill_with_nan({values, vectors});
  Diagonals diagonals = tridiagonalize(work, reflectors);
  Basis basis(vectors.columns, a.threads);
  if (!diagonalize_symmetric(diagonals, basis)) return fill_with_nan({values, vectors});
  const Dims order = order_by(diagonals.main, [](double x) { return x; });
  for (int64_t i = 0; i < size; ++i)
    values.elements[i] = std::ldexp(diagonals.main[order[i]], *exponent);
  if (vectors.count() == 0) return;
  basis.write_columns(order, vectors);
  reflect(reflectors, Part(vectors).from(1, 0));
}

void svd(Matrix a, Matrix values, Matrix u, Matrix v) {
  const bool is_wide = a.rows < a.columns;
  if (is_wide) std::swap(u, v);
  const Part tall = is_wide ? Part(a).transposed() : a;
  for (int64_t i = tall.columns; i < u.columns; ++i) Part{u}(i, i) = 1;
  if (a.count() == 0) return;
  const Scratch work(tall.rows, tall.columns, a.threads);
  copy(tall, work);
  const std::optional<int> exponent = normalize(work);
  if (!exponent || !decompose(work, values.elements, u, v)) return fill_with_nan({values, u, v});
  scale(values, std::ldexp(1.0, *exponent));
}

}  // namespace weft::linalg
