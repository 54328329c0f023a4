#pragma once

// Householder's reductions. A reflector is a row v, for I - v' v: its squares add up to two, or it
// is all zeros. Row k of a matrix of them is zero before column k.

#include <vector>

#include "ops/linalg/parts.h"

namespace weft::linalg {

// Of a symmetric tridiagonal matrix, or of an upper bidiagonal one.
struct Diagonals {
  std::vector<double> main, next;
};

// Each of these uses up `a`, and is given reflectors that are all zeros.

// Leaves R in the upper triangle.
void triangularize(Part a, Part reflectors);
// `a` is symmetric. The reflectors are for all its rows but the first.
Diagonals tridiagonalize(Part a, Part reflectors);
// `a` is not wide. The right reflectors are for all its columns but the first.
Diagonals bidiagonalize(Part a, Part left, Part right);

// Replaces `x` by the product of the reflectors, in order, times `x`. That is less work if `x` is
// zero below its diagonal.
void reflect(Part reflectors, Part x, bool is_upper = false);

}  // namespace weft::linalg
