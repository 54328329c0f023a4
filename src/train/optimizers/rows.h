#pragma once

#include "weft/gradients.h"
#include "weft/ops/array.h"

namespace weft::train {

// The same gradient with each row once.
inline SparseRows merged(const SparseRows& sparse) {
  const Values unique = apply("Unique", {sparse.indices});
  return {unique[0],
          apply("UnsortedSegmentSum", {sparse.rows, unique[1], size_of(unique[0], 0)})[0]};
}

// The gradient of `variable` that has these rows, in the form that `sparse_rows` knows.
inline Value densified(const SparseRows& sparse, const Variable& variable) {
  return apply("UnsortedSegmentSum", {sparse.rows, sparse.indices, size_of(variable.read(), 0)})[0];
}

}  // namespace weft::train
