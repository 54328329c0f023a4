#pragma once

// Linear algebra. Matrices are the last two axes, and any before them are a batch.

#include "weft/ops/math.h"

#pragma GCC visibility push(default)
namespace weft {

// Swaps the last two axes.
Value matrix_transpose(const Value& x, Location where = here());
// The sum of the diagonal that lies `offset` above the main one.
Value trace(const Value& x, int offset = 0, Location where = here());

// Sums over the last axis of `a` and, for `dot`, the last but one of `b`, unless it is a vector.
Value dot(const Value& a, const Value& b, Location where = here());
Value inner(const Value& a, const Value& b, Location where = here());
// Sums over the last `count` axes of `a` and the first of `b`, or over the pairs that are listed.
Value tensordot(const Value& a, const Value& b, int count = 2, Location where = here());
Value tensordot(const Value& a, const Value& b, const Dims& a_axes, const Dims& b_axes,
                Location where = here());
// Of the two flattened.
Value outer(const Value& a, const Value& b, Location where = here());
Value kron(const Value& a, const Value& b, Location where = here());
// Of vectors of three elements along the last axis.
Value cross(const Value& a, const Value& b, Location where = here());
// A negative exponent gives a power of the inverse.
Value matrix_power(const Value& x, int exponent, Location where = here());

// The root of the sum of all squared magnitudes. Where a norm is zero, so is its gradient.
Value norm(const Value& x, Location where = here());
// Of the vectors along an axis. `order` may be infinite, and 0 counts what is not zero.
Value norm(const Value& x, double order, int axis, bool keep_dims = false, Location where = here());

enum class MatrixNorm {
  frobenius,
  nuclear,   // The sum of the singular values.
  spectral,  // The greatest of them.
  one,       // The greatest sum of a column's magnitudes.
  infinity,  // The same of a row's.
};

Value matrix_norm(const Value& x, MatrixNorm kind = MatrixNorm::frobenius, Location where = here());

// Each gives the x with `matmul(a, x) = b`. `b` is one vector, or matrices whose batch broadcasts
// with that of `a`. A singular matrix fails `solve` and `inv`.
Value solve(const Value& a, const Value& b, Location where = here());
// For real matrices of any shape and rank: the shortest of those that come nearest.
Value lstsq(const Value& a, const Value& b, Location where = here());
// Takes the factor that `cholesky(a)` gave.
Value cholesky_solve(const Value& factor, const Value& b, Location where = here());

struct TriangularOptions {
  // Which triangle is read.
  bool lower = false;
  // Whether to solve with the conjugate transpose.
  bool adjoint = false;
};

Value solve_triangular(const Value& a, const Value& b, const TriangularOptions& options = {},
                       Location where = here());

Value inv(const Value& x, Location where = here());
// The pseudo-inverse of real matrices.
Value pinv(const Value& x, Location where = here());
Value det(const Value& x, Location where = here());

struct LogDeterminant {
  Value sign;
  Value log_abs;
};

LogDeterminant slogdet(const Value& x, Location where = here());

// The lower triangular l with `x = l l'`. A matrix that is not positive definite gives NaNs.
// It reads only the lower triangle, as `eigh` does, so only that has a gradient.
Value cholesky(const Value& x, Location where = here());

struct LuFactors {
  // Row i of `matmul(l, u)` is row `rows[i]` of the input, which must be square and invertible.
  Value rows;
  Value l;
  Value u;
};

LuFactors lu(const Value& x, Location where = here());

struct QrFactors {
  Value q;
  Value r;
};

// `q` is square if `is_complete`, and otherwise has no more columns than `x`.
QrFactors qr(const Value& x, bool is_complete = false, Location where = here());

struct SvdFactors {
  Value u;
  // In descending order.
  Value s;
  // The conjugate transpose of v.
  Value vh;
};

// `u` and `vh` are square if `full_matrices`, and otherwise have one vector for each of `s`.
SvdFactors svd(const Value& x, bool full_matrices = true, Location where = here());
Value svdvals(const Value& x, Location where = here());

struct Eigensystem {
  Value values;
  // One in each column.
  Value vectors;
};

// Of symmetric or Hermitian matrices. The values are real, and in ascending order.
Eigensystem eigh(const Value& x, Location where = here());
Value eigvalsh(const Value& x, Location where = here());
// Of any square matrices. The results are complex.
Eigensystem eig(const Value& x, Location where = here());
Value eigvals(const Value& x, Location where = here());

}  // namespace weft
#pragma GCC visibility pop
