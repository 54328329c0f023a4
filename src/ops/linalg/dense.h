#pragma once

// Factorisations of one f64 matrix. Callers have checked the shapes, and give zeros for the
// results.

#include <cstdint>

namespace weft::linalg {

// Row-major. A vector or a scalar is a matrix of one row.
struct Matrix {
  double* elements = nullptr;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  // How many may work on it.
  int threads = 1;

  std::int64_t count() const { return rows * columns; }
};

// Reads the lower triangle. If that is not positive definite, the factor's is all NaN.
void cholesky(Matrix a, Matrix lower);

// Row i of L U is row `order[i]` of `a`. `factors` holds both, less the ones on L's diagonal.
// Gives the sign of that permutation. A singular matrix leaves a zero on U's diagonal.
int lu(Matrix a, Matrix factors, Matrix order);

struct Triangle {
  bool is_lower = false;
  bool is_transposed = false;
  // Whether ones stand in for the diagonal.
  bool has_unit_diagonal = false;
};

// `q` has as many columns as `r` has rows: those of `a`, or only the lesser of its two sizes.
void qr(Matrix a, Matrix q, Matrix r);

// In the next two, vectors that are empty are not computed, and a matrix that is not finite
// gives only NaNs.

// Reads the lower triangle. The values ascend.
void symmetric_eigen(Matrix a, Matrix values, Matrix vectors);
// The values descend. `u` and `v` are square, or have one column for each value.
void svd(Matrix a, Matrix values, Matrix u, Matrix v);

}  // namespace weft::linalg
