#pragma once

// Views of matrices, and the product that every factorisation spends its time in.

#include <utility>
#include <vector>

#include "devices/cpu/strided.h"
#include "ops/linalg/dense.h"

namespace weft::linalg {

// Part of a matrix, or of its transpose.
struct Part {
  Part(Matrix whole)
      : start(whole.elements),
        rows(whole.rows),
        columns(whole.columns),
        strides{columns, 1},
        threads(whole.threads) {}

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
  // From there to the bottom right corner.
  Part from(int64_t row, int64_t column) const {
    return block(row, column, rows - row, columns - column);
  }
  Part row(int64_t i) const { return block(i, 0, 1, columns); }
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
  int threads;
};

// A matrix of its own, which starts as zeros.
class Scratch : public Part {
 public:
  Scratch(int64_t height, int64_t width, int usable_threads);
  Scratch(const Scratch&) = delete;

 private:
  std::vector<double> elements_;
};

// To the top left corner.
void copy(Part from, Part to);
void fill(Part part, double value);
void scale(Part part, double factor);

inline void subtract_row(double* row, double factor, const double* other, int64_t count) {
#pragma omp simd
  for (int64_t j = 0; j < count; ++j) row[j] -= factor * other[j];
}

// c -= a b. The rows of `c` run along memory.
void subtract_product(Part c, Part a, Part b);

// Replaces `x`, whose rows do too, by the inverse of that triangle times `x`.
void solve_triangular(Part a, Triangle triangle, Part x);

}  // namespace weft::linalg
