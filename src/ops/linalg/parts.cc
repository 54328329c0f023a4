#include "ops/linalg/parts.h"

#include <algorithm>

#include "core/memory_budget.h"
#include "devices/cpu/simd/dots.h"
#include "devices/cpu/simd/gemm.h"

namespace weft::linalg {
namespace {

constexpr int64_t max_rows = 192, max_depth = 256, max_columns = 128;

void subtract_plainly(const Part& c, const Part& a, const Part& b) {
  for (int64_t i = 0; i < c.rows; ++i) {
    for (int64_t k = 0; k < a.columns; ++k) {
      const double factor = a(i, k);
      for (int64_t j = 0; j < c.columns; ++j) c(i, j) -= factor * b(k, j);
    }
  }
}

// Of one row.
void subtract_dots(Part c, Part a, Part b) {
  static const cpu::DotLoop dots = cpu::dot_loop(f64);
  double sums[max_columns];
  for (int64_t first = 0; first < c.columns; first += max_columns) {
    const int64_t count = std::min(max_columns, c.columns - first);
    dots(a.start, &b(0, first), count, b.strides.column, a.columns, sums, 1);
    for (int64_t j = 0; j < count; ++j) c.start[first + j] -= sums[j];
  }
}

void subtract_in_blocks(Part c, Part a, Part b) {
  static const cpu::GemmKernel gemm = cpu::gemm_kernel(f64);
  thread_local std::vector<double> room(max_depth * max_columns + memory_alignment);
  double* const packed =
      room.data() + -std::uintptr_t(room.data()) % memory_alignment / sizeof(double);
  int64_t row_offsets[max_rows], depth_offsets[max_depth];
  for (int64_t i = 0; i < std::min(a.rows, max_rows); ++i) row_offsets[i] = i * a.strides.row;
  for (int64_t k = 0; k < std::min(a.columns, max_depth); ++k)
    depth_offsets[k] = k * a.strides.column;
  for (int64_t k = 0; k < a.columns && !Interruption::is_pending(); k += max_depth) {
    for (int64_t j = 0; j < c.columns; j += max_columns) {
      cpu::GemmBlock block{.columns = std::min(max_columns, c.columns - j),
                           .depth = std::min(max_depth, a.columns - k),
                           .row_offsets = row_offsets,
                           .depth_offsets = depth_offsets,
                           .b = &b(k, j),
                           .b_row_stride = b.strides.row,
                           .b_panel_stride = gemm.panel_columns,
                           .c_row_stride = c.strides.row,
                           .accumulates = true,
                           .subtracts = true};
      if (b.strides.column != 1 || block.columns % gemm.read_columns != 0 || c.rows > 24) {
        block.b_row_stride = gemm.panel_columns;
        block.b_panel_stride = block.depth * gemm.panel_columns;
        gemm.pack(std::exchange(block.b, packed), b.strides, block.depth, block.columns, packed,
                  gemm.panel_columns, block.b_panel_stride);
      }
      for (int64_t i = 0; i < c.rows; i += max_rows) {
        block.rows = std::min(max_rows, c.rows - i);
        block.a = &a(i, k);
        block.c = &c(i, j);
        gemm.multiply(block);
      }
    }
  }
}

void subtract_alone(Part c, Part a, Part b) {
  const bool suits_dots =
      c.rows == 1 && a.strides.column == 1 && b.strides.row == 1 && a.columns >= cpu::min_dot_depth;
  suits_dots ? subtract_dots(c, a, b) : subtract_in_blocks(c, a, b);
}

// It halves the matrix, so that the product does the work.
void solve_lower(const Part& lower, bool has_unit_diagonal, const Part& x) {
  const int64_t size = lower.rows, half = size / 2;
  if (size > 8) {
    const Part top = x.block(0, 0, half, x.columns);
    solve_lower(lower.block(0, 0, half, half), has_unit_diagonal, top);
    subtract_product(x.from(half, 0), lower.block(half, 0, size - half, half), top);
    return solve_lower(lower.from(half, half), has_unit_diagonal, x.from(half, 0));
  }
  for (int64_t i = 0; i < size; ++i) {
    double* const row = &x(i, 0);
    if (x.columns >= 64) {
      subtract_product(x.row(i), lower.block(i, 0, 1, i), x.block(0, 0, i, x.columns));
    } else {
      for (int64_t k = 0; k < i; ++k) subtract_row(row, lower(i, k), &x(k, 0), x.columns);
    }
    if (has_unit_diagonal) continue;
    const double pivot = lower(i, i);
#pragma omp simd
    for (int64_t j = 0; j < x.columns; ++j) row[j] /= pivot;
  }
}

}  // namespace

Scratch::Scratch(int64_t height, int64_t width, int usable_threads)
    : Part({nullptr, height, width, usable_threads}) {
  // Rows start on cache lines, and not all in the same few sets of the cache.
  constexpr int64_t line = memory_alignment / sizeof(double);
  if (width > 2 * line) strides.row = (ceil_div(width, line) | 1) * line;
  const int64_t count = multiply_sizes(height, strides.row) + line;
  if (count > 1 << 16) require_room(multiply_sizes(count, sizeof(double)));
  elements_.resize(count);
  start = elements_.data() + -std::uintptr_t(elements_.data()) % memory_alignment / sizeof(double);
}

void copy(Part from, Part to) {
  if (to.strides.column != 1 && to.strides.row == 1)
    return copy(from.transposed(), to.transposed());
  cpu::copy_matrix(from.start, from.strides, to.start, to.strides, from.rows, from.columns,
                   sizeof(double));
}

void fill(Part part, double value) {
  for (int64_t i = 0; i < part.rows; ++i) std::fill_n(&part(i, 0), part.columns, value);
}

void scale(Part part, double factor) {
  for (int64_t i = 0; i < part.rows; ++i) {
    double* const row = &part(i, 0);
#pragma omp simd
    for (int64_t j = 0; j < part.columns; ++j) row[j] *= factor;
  }
}

void subtract_product(Part c, Part a, Part b) {
  const double products = double(c.rows) * double(c.columns) * double(a.columns);
  if (products <= 48) return subtract_plainly(c, a, b);
  // Threads would take turns with the same cache lines if they shared less.
  const int threads = threads_for(products * (c.rows == 1 ? 0.03 : 0.005), c.threads);
  constexpr int64_t unit = 32;
  const bool by_rows = c.rows > c.columns;
  const int64_t size = by_rows ? c.rows : c.columns;
  parallel_for(threads, ceil_div(size, unit), [&](int64_t first, int64_t last, int) {
    const int64_t start = first * unit, count = std::min(last * unit, size) - start;
    by_rows ? subtract_alone(c.block(start, 0, count, c.columns),
                             a.block(start, 0, count, a.columns), b)
            : subtract_alone(c.block(0, start, c.rows, count), a, b.block(0, start, b.rows, count));
  });
  Interruption::check();
}

void solve_triangular(Part a, Triangle triangle, Part x) {
  if (x.rows == 0 || x.columns == 0) return;
  if (triangle.is_transposed) a = a.transposed();
  if (triangle.is_lower != triangle.is_transposed)
    return solve_lower(a, triangle.has_unit_diagonal, x);
  // Backwards, an upper triangle is a lower one.
  solve_lower(a.upside_down().transposed().upside_down().transposed(), triangle.has_unit_diagonal,
              x.upside_down());
}

}  // namespace weft::linalg
