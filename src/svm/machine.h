#pragma once

#include "svm/row_cache.h"

namespace weft::svm {

// One decision function: the sum of the weights times the kernel with their rows, less rho.
struct Machine {
  std::vector<double> decide(const KernelMatrix& kernel, const Ids& columns) const;

  Ids rows;
  std::vector<double> weights;
  Report report;
  double probability_a = 0, probability_b = 0;
  std::vector<double> density_marks;
};

// One problem. With classes, the targets are 1 and -1, and each has its own C.
struct Task {
  Ids rows;
  std::vector<double> targets;
  double positive_c, negative_c;
};

Machine fit_machine(const Task& task, RowCache& cache, const Options& options,
                    const std::function<void(double violation)>& progress);

// The fold of each row. With `is_stratified`, each fold gets its share of each target.
std::vector<int> draw_folds(const std::vector<double>& targets, int folds, bool is_stratified);

// Sets the machine's probabilities, from five-fold cross-validation unless it has one class.
void fit_probabilities(Machine& machine, const Task& task, RowCache& cache, const Options& options,
                       const std::function<void(double violation)>& progress);

}  // namespace weft::svm
