#pragma once

#include <deque>
#include <functional>
#include <optional>

#include "train/lbfgs/vectors.h"

namespace weft::train {

void check_lbfgs_settings(int history, double tolerance, Location where);

// The logic of L-BFGS. It knows the vectors only by their products with one another, so its
// two-loop recursion works on coefficients, and costs one step.
class LbfgsSolver {
 public:
  // `evaluate` gives the loss at the present weights, and leaves the gradient for `vectors`.
  LbfgsSolver(const LbfgsVectors& vectors, std::function<double()> evaluate, int history,
              double tolerance);

  // False once it has converged, or can find no lower loss.
  bool iterate();
  double loss();
  std::int64_t evaluations() const { return evaluations_; }
  void restart() { loss_.reset(); }

 private:
  using Coefficients = std::vector<double>;

  double evaluate();
  void begin();
  void advance(int slot);
  int change_of(int slot) const;
  double dot(int vector, const Coefficients& other) const;
  Coefficients direction() const;
  std::optional<double> search_line();
  bool take_step();

  const LbfgsVectors& vectors_;
  const std::function<double()> evaluate_;
  const int history_;
  const double tolerance_;
  // The gradient's place in the basis, and the products of each vector there with each.
  const int gradient_;
  std::vector<Coefficients> products_;
  // The slots in use, the oldest first.
  std::deque<int> pairs_;
  std::optional<double> loss_;
  int idle_steps_ = 0;
  std::int64_t evaluations_ = 0;
};

}  // namespace weft::train
