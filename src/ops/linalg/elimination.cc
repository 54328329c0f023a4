// Cholesky and LU. Each halves its matrix, so that products do the work.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "ops/linalg/parts.h"

namespace weft::linalg {
namespace {

// Smaller parts are left to plain loops.
constexpr int64_t max_plain_size = 8;

void subtract_row(double* row, double factor, const double* other, int64_t count) {
#pragma omp simd
  for (int64_t j = 0; j < count; ++j) row[j] -= factor * other[j];
}

// c -= a' a, in the upper triangle at least.
void subtract_square(Part c, Part a) {
  constexpr int64_t band = 96;
  for (int64_t i = 0; i < c.rows; i += band) {
    const int64_t height = std::min(band, c.rows - i), width = c.rows - i;
    subtract_product(c.block(i, i, height, width), a.block(0, i, a.rows, height).transposed(),
                     a.block(0, i, a.rows, width));
  }
}

// Makes the upper triangle U, of which it was U' U. False if there is none.
bool factor_upper(Part a) {
  const int64_t size = a.rows, half = size / 2, rest = size - half;
  if (size > max_plain_size) {
    const Part first = a.block(0, 0, half, half), beside = a.block(0, half, half, rest),
               second = a.block(half, half, rest, rest);
    if (!factor_upper(first)) return false;
    solve_triangular(first, {.is_transposed = true}, beside);
    subtract_square(second, beside);
    return factor_upper(second);
  }
  for (int64_t i = 0; i < size; ++i) {
    for (int64_t k = 0; k < i; ++k) subtract_row(&a(i, i), a(k, i), &a(k, i), size - i);
    if (a(i, i) <= 0) return false;
    a(i, i) = std::sqrt(a(i, i));
    for (int64_t j = i + 1; j < size; ++j) a(i, j) /= a(i, i);
  }
  return true;
}

struct Elimination {
  // Factors these columns, from the diagonal down.
  void run(int64_t first, int64_t count) {
    if (count <= max_plain_size) {
      for (int64_t column = first; column < first + count; ++column) clear(column, first + count);
      return;
    }
    const int64_t half = count / 2, middle = first + half, below = a.rows - middle;
    run(first, half);
    const Part beside = a.block(first, middle, half, count - half);
    solve_triangular(a.block(first, first, half, half), {true, false, true}, beside);
    subtract_product(a.block(middle, middle, below, count - half),
                     a.block(middle, first, below, half), beside);
    run(middle, count - half);
  }

  void clear(int64_t column, int64_t end) {
    int64_t best = column;
    for (int64_t i = column + 1; i < a.rows; ++i) {
      if (std::abs(a(i, column)) > std::abs(a(best, column))) best = i;
    }
    if (best != column) {
      std::swap_ranges(&a(best, 0), &a(best, 0) + a.columns, &a(column, 0));
      std::swap(order[best], order[column]);
      sign = -sign;
    }
    const double pivot = a(column, column);
    for (int64_t i = column + 1; pivot != 0 && i < a.rows; ++i)
      subtract_row(&a(i, column) + 1, a(i, column) /= pivot, &a(column, column) + 1,
                   end - column - 1);
  }

  Part a;
  double* order;
  int sign = 1;
};

}  // namespace

void cholesky(Matrix a, Matrix lower) {
  const Part given(a), result(lower);
  const int64_t size = a.rows;
  copy(given.transposed(), result);
  const bool is_definite = factor_upper(result);
  for (int64_t i = 0; i < size; ++i) {
    for (int64_t j = 0; j < i; ++j) result(i, j) = std::exchange(result(j, i), 0);
    if (!is_definite) std::fill_n(&result(i, 0), i + 1, NAN);
  }
}

int lu(Matrix a, Matrix factors, Matrix order) {
  std::copy_n(a.elements, a.count(), factors.elements);
  std::iota(order.elements, order.elements + a.rows, 0.0);
  Elimination elimination{factors, order.elements};
  elimination.run(0, a.columns);
  return elimination.sign;
}

}  // namespace weft::linalg
