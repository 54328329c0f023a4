#pragma once

#include "svm/row_cache.h"
#include "svm/smo.h"

namespace weft::svm {

struct Solution {
  // For each of the problem's rows, the sum of its variables.
  std::vector<double> weights;
  // For each group, the slope that its free variables share.
  double levels[2];
  Report report;
};

// `rows` rise, and are among the cache's columns. `progress` is told the violation now and then.
Solution solve(const Ids& rows, std::vector<Unknown> unknowns, RowCache& cache,
               const Options& options, const std::function<void(double violation)>& progress);

}  // namespace weft::svm
