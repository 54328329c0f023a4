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
    if (a.rows <= max_plain_size) return factor(a.transposed(), first);
    if (count <= max_plain_size) {
      const Part panel = a.block(first, first, a.rows - first, count).transposed();
      const Scratch columns(count, panel.columns, 1);
      copy(panel, columns);
      factor(columns, first);
      return copy(columns, panel);
    }
    const int64_t half = count / 2, middle = first + half, below = a.rows - middle;
    run(first, half);
    const Part beside = a.block(first, middle, half, count - half);
    solve_triangular(a.block(first, first, half, half), {true, false, true}, beside);
    subtract_product(a.block(middle, middle, below, count - half),
                     a.block(middle, first, below, half), beside);
    run(middle, count - half);
  }

  // The rows of `panel` are columns, from `first` on. It is a copy, unless it is all of them.
  void factor(const Part& panel, int64_t first) {
    for (int64_t k = 0; k < panel.rows; ++k) {
      int64_t best = k;
      double greatest = std::abs(panel(k, k));
      for (int64_t i = k + 1; i < panel.columns; ++i) {
        if (std::abs(panel(k, i)) > greatest) greatest = std::abs(panel(k, best = i));
      }
      if (best != k) {
        std::swap_ranges(&a(first + best, 0), &a(first + best, a.columns), &a(first + k, 0));
        for (int64_t j = 0; j < panel.rows && panel.start != a.start; ++j)
          std::swap(panel(j, best), panel(j, k));
        std::swap(order[first + best], order[first + k]);
        sign = -sign;
      }
      const double pivot = panel(k, k);
      if (pivot == 0) continue;
      const int64_t below = panel.columns - k - 1, step = panel.strides.column;
      double* const shares = &panel(k, k + 1);
#pragma omp simd
      for (int64_t i = 0; i < below; ++i) shares[i * step] /= pivot;
      for (int64_t j = k + 1; j < panel.rows; ++j) {
        if (step == 1) {
          subtract_row(&panel(j, k + 1), panel(j, k), shares, below);
        } else {
          for (int64_t i = 0; i < below; ++i) panel(j, k + 1 + i) -= panel(j, k) * shares[i * step];
        }
      }
    }
  }

  Part a;
  double* order;
  int sign = 1;
};

}  // namespace

void cholesky(Matrix a, Matrix lower) {
  const int64_t size = a.rows;
  const Scratch upper(size, size, a.threads);
  copy(Part(a).transposed(), upper);
  const bool is_definite = factor_upper(upper);
  copy(upper.transposed(), lower);
  for (int64_t i = 0; i < size; ++i) {
    double* const row = lower.elements + i * size;
    std::fill(row + i + 1, row + size, 0);
    if (!is_definite) std::fill_n(row, i + 1, NAN);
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
