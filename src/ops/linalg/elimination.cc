// Triangular solves, Cholesky and LU. Each halves its matrix, so that the CPU's GEMM does the work.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "devices/cpu/simd/gemm.h"
#include "ops/linalg/dense.h"

namespace weft::linalg {
namespace {

// Smaller parts are left to plain loops.
constexpr int64_t max_plain_size = 8;

// Part of a matrix, or of its transpose.
struct Part {
  Part(Matrix whole)
      : start(whole.elements), rows(whole.rows), columns(whole.columns), strides{columns, 1} {}

  double& operator()(int64_t i, int64_t j) const {
    return start[i * strides.row + j * strides.column];
  }

  Part block(int64_t row, int64_t column, int64_t height, int64_t width) const {
    Part part = *this;
    part.start += row * strides.row + column * strides.column;
    part.rows = height;
    part.columns = width;
    return part;
  }
  Part transposed() const {
    Part part = block(0, 0, columns, rows);
    std::swap(part.strides.row, part.strides.column);
    return part;
  }
  Part upside_down() const {
    Part part = block(rows - 1, 0, rows, columns);
    part.strides.row = -strides.row;
    return part;
  }

  double* start;
  int64_t rows, columns;
  cpu::Strides strides;
};

void subtract_row(double* row, double factor, const double* other, int64_t count) {
#pragma omp simd
  for (int64_t j = 0; j < count; ++j) row[j] -= factor * other[j];
}

// c -= a b. The rows of `c` run along memory.
void subtract_product(Part c, Part a, Part b) {
  constexpr int64_t max_depth = 256, max_columns = 128;
  const cpu::GemmKernel gemm = cpu::gemm_kernel(f64);
  const int64_t depth_at_once = std::min(a.columns, max_depth);
  std::vector<double> packed(depth_at_once *
                             round_up(std::min(c.columns, max_columns), gemm.panel_columns));
  Dims row_offsets(a.rows), depth_offsets(a.columns);
  for (int64_t i = 0; i < a.rows; ++i) row_offsets[i] = i * a.strides.row;
  for (int64_t k = 0; k < a.columns; ++k) depth_offsets[k] = k * a.strides.column;
  for (int64_t k = 0; k < a.columns; k += max_depth) {
    for (int64_t j = 0; j < c.columns; j += max_columns) {
      const int64_t depth = std::min(max_depth, a.columns - k),
                    width = std::min(max_columns, c.columns - j);
      gemm.pack(&b(k, j), b.strides, depth, width, packed.data(), depth * gemm.panel_columns);
      for (double& element : packed) element = -element;
      gemm.multiply({c.rows, width, depth, a.start, row_offsets.data(), &depth_offsets[k],
                     packed.data(), gemm.panel_columns, depth * gemm.panel_columns, &c(0, j),
                     c.strides.row, true});
    }
  }
}

void solve_lower(Part lower, bool has_unit_diagonal, Part x) {
  const int64_t size = lower.rows, half = size / 2, rest = size - half;
  if (size > max_plain_size) {
    const Part top = x.block(0, 0, half, x.columns), bottom = x.block(half, 0, rest, x.columns);
    solve_lower(lower.block(0, 0, half, half), has_unit_diagonal, top);
    subtract_product(bottom, lower.block(half, 0, rest, half), top);
    return solve_lower(lower.block(half, half, rest, rest), has_unit_diagonal, bottom);
  }
  for (int64_t i = 0; i < size; ++i) {
    double* const row = &x(i, 0);
    for (int64_t k = 0; k < i; ++k) subtract_row(row, lower(i, k), &x(k, 0), x.columns);
    if (has_unit_diagonal) continue;
    const double pivot = lower(i, i);
#pragma omp simd
    for (int64_t j = 0; j < x.columns; ++j) row[j] /= pivot;
  }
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
    solve_lower(first.transposed(), false, beside);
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
    solve_lower(a.block(first, first, half, half), true, beside);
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
  cpu::copy_matrix(a.elements, given.transposed().strides, lower.elements, result.strides, size,
                   size, sizeof(double));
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

void solve_triangular(Matrix a, Triangle triangle, Matrix x) {
  if (x.count() == 0) return;
  const Part matrix = triangle.is_transposed ? Part(a).transposed() : Part(a);
  if (triangle.is_lower != triangle.is_transposed)
    return solve_lower(matrix, triangle.has_unit_diagonal, x);
  // Backwards, an upper triangle is a lower one.
  solve_lower(matrix.upside_down().transposed().upside_down().transposed(),
              triangle.has_unit_diagonal, Part(x).upside_down());
}

}  // namespace weft::linalg
