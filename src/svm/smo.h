#pragma once

#include "svm/checks.h"

namespace weft::svm {

// One variable of a dual problem: minimise w'Kw / 2 + linear'w, with each w within its bounds,
// while the sum of each group stays as it starts. A variable is LIBSVM's alpha times its sign.
struct Unknown {
  bool can_rise() const { return value < high; }
  bool can_fall() const { return value > low; }

  // Its row of the kernel, among the problem's.
  int row;
  // 0, or for the nu formulations 0 or 1.
  int group;
  double low, high, linear, value = 0;
};

// A few of a problem's variables, in order of their groups, while the others stay as they are.
struct Subproblem {
  std::vector<Unknown> unknowns;
  std::vector<double> slopes;
  // Square.
  std::vector<float> kernel;
};

// Sequential minimal optimisation, with Fan, Chen and Lin's choice of pairs by second-order gain.
// Gives the number of steps.
int64_t optimize(Subproblem& problem, double tolerance, int64_t max_steps);

}  // namespace weft::svm
