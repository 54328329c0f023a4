#pragma once

// Matrices in compressed sparse row form. Their ops are weft's own, so TensorFlow cannot run them.

#include "weft/value.h"

#pragma GCC visibility push(default)
namespace weft {

struct SparseMatrix {
  // i64 [rows + 1]: where each row's entries start, and then where the last ends.
  Value row_starts;
  // For each entry, an i32 and a float. Within a row, columns rise. A step fails if they do not.
  Value columns;
  Value values;
  std::int64_t width = 0;
  // If it is given, the matrix is these i32 rows of that one, which are not copied.
  Value rows;
};

// These give dense matrices, and have gradients for the values and for a dense `b`.
Value matmul(const SparseMatrix& a, const Value& b, Location where = here());
// a times the transpose of b: the product of each row of one with each row of the other.
Value matmul_transposed(const SparseMatrix& a, const SparseMatrix& b, Location where = here());

}  // namespace weft
#pragma GCC visibility pop
