#pragma once

#include "program/ir/prim.h"

namespace weft {

// Some rows of a matrix in compressed sparse row form.
struct SparsePrim {
  Prim row_starts, columns, values, rows;
  std::int64_t width;
};

Prim sparse_matmul(const SparsePrim& a, Prim b);
// By the transpose of `b`.
Prim sparse_matmul(const SparsePrim& a, const SparsePrim& b);

}  // namespace weft
