#include "train/lbfgs/solver.h"

#include <cmath>
#include <limits>
#include <numeric>

#include "train/settings.h"

namespace weft::train {

void check_lbfgs_settings(int history, double tolerance, Location where) {
  expect(history > 0 && history <= 1000, "history must be from 1 to 1,000", where);
  expect(!std::isnan(tolerance), "the tolerance must be a number", where);
}

LbfgsSolver::LbfgsSolver(const LbfgsVectors& vectors, std::function<double()> evaluate, int history,
                         double tolerance)
    : vectors_(vectors),
      evaluate_(std::move(evaluate)),
      history_(history),
      tolerance_(tolerance),
      gradient_(2 * history),
      products_(gradient_ + 1, Coefficients(gradient_ + 1)) {}

bool LbfgsSolver::iterate() {
  try {
    return take_step();
  } catch (...) {
    // The weights may be part of the way along a line, so the next call starts afresh from there.
    restart();
    throw;
  }
}

double LbfgsSolver::loss() {
  begin();
  return *loss_;
}

double LbfgsSolver::evaluate() {
  ++evaluations_;
  return evaluate_();
}

void LbfgsSolver::begin() {
  if (loss_) return;
  const double first = evaluate();
  expect(std::isfinite(first), "the loss at the first weights is not finite", {});
  vectors_.reset();
  pairs_.clear();
  idle_steps_ = 0;
  advance(0);
  loss_ = first;
}

void LbfgsSolver::advance(int slot) {
  const Tensor fresh = vectors_.advance(slot);
  auto next = fresh.data<double>().begin();
  for (int i = 0; i <= gradient_; ++i) {
    for (const int k : {slot, change_of(slot), gradient_})
      products_[i][k] = products_[k][i] = *next++;
  }
}

int LbfgsSolver::change_of(int slot) const { return history_ + slot; }

double LbfgsSolver::dot(int vector, const Coefficients& other) const {
  return std::inner_product(other.begin(), other.end(), products_[vector].begin(), 0.0);
}

LbfgsSolver::Coefficients LbfgsSolver::direction() const {
  Coefficients way(gradient_ + 1), shares(history_);
  way[gradient_] = -1;
  for (auto slot = pairs_.rbegin(); slot != pairs_.rend(); ++slot) {
    shares[*slot] = dot(*slot, way) / products_[*slot][change_of(*slot)];
    way[change_of(*slot)] -= shares[*slot];
  }
  const int last = pairs_.empty() ? 0 : change_of(pairs_.back());
  const double scale = pairs_.empty() ? 1 / std::sqrt(products_[gradient_][gradient_])
                                      : products_[pairs_.back()][last] / products_[last][last];
  for (double& coefficient : way) coefficient *= scale;
  for (const int slot : pairs_)
    way[slot] += shares[slot] - dot(change_of(slot), way) / products_[slot][change_of(slot)];
  return way;
}

// Bisects for a distance that meets Wolfe's conditions, and gives the loss there.
std::optional<double> LbfgsSolver::search_line() {
  constexpr double least_decrease = 1e-4, most_slope = 0.9, wall = 10;
  constexpr int max_trials = 25;
  const Coefficients way = direction();
  const double slope = dot(gradient_, way);
  if (!(slope < 0)) return std::nullopt;
  vectors_.aim(way);
  double low = 0, high = std::numeric_limits<double>::infinity(), distance = 1;
  for (int trial = 0; trial < max_trials && *loss_ + distance * slope < *loss_; ++trial) {
    vectors_.move(distance);
    const double found = evaluate();
    const bool is_lower = found <= *loss_ + least_decrease * distance * slope;
    const double slope_there = is_lower ? vectors_.slope() : 0;
    // High on a wall, such as a logarithm's, the gradient would mislead the steps that follow. But
    // a kink may have no gentler side, so the last trials take what they find.
    const bool is_on_wall = slope_there > -wall * slope && trial < max_trials / 2;
    if (!is_lower || is_on_wall) {
      high = distance;
    } else if (slope_there < most_slope * slope) {
      low = distance;
    } else {
      return found;
    }
    distance = std::isinf(high) ? 4 * distance : (low + high) / 2;
  }
  vectors_.move(0);
  return std::nullopt;
}

bool LbfgsSolver::take_step() {
  begin();
  std::optional<double> found = search_line();
  if (!found && !pairs_.empty()) {
    pairs_.clear();
    found = search_line();
  }
  if (!found) return false;
  const int slot = pairs_.empty() ? 0 : (pairs_.back() + 1) % history_;
  std::erase(pairs_, slot);
  advance(slot);
  // Rounding can undo what Wolfe's conditions promise.
  if (products_[slot][change_of(slot)] > 0) pairs_.push_back(slot);
  // Rounding can hide one step's gain while the minimum is still far.
  constexpr int patience = 3;
  idle_steps_ = *loss_ - *found > tolerance_ * std::abs(*found) ? 0 : idle_steps_ + 1;
  loss_ = found;
  return idle_steps_ < patience;
}

}  // namespace weft::train
