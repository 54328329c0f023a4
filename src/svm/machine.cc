// Each type of SVM as a dual problem.

#include "svm/machine.h"

#include <algorithm>
#include <numeric>
#include <random>

#include "svm/solver.h"

namespace weft::svm {
namespace {

std::vector<Unknown> unknowns_of(const Task& task, const Options& options) {
  const int count = static_cast<int>(task.rows.size());
  const double c = task.positive_c;
  // What is left of each group's sum, in units of the bound. The first variables take it.
  double left[2];
  left[0] = left[1] = options.nu * count / (options.type == Type::one_class ? 1 : 2);
  std::vector<Unknown> all;
  const auto add_with_share = [&](int row, int group, double bound, double linear) {
    const double share = std::min(left[group], 1.0);
    left[group] -= share;
    all.push_back({row, group, std::min(bound, 0.0), std::max(bound, 0.0), linear, share * bound});
  };
  for (int row = 0; row < count; ++row) {
    const double target = task.targets[row];
    switch (options.type) {
      case Type::c_svc:
        all.push_back({row, 0, target > 0 ? 0 : -task.negative_c, target > 0 ? c : 0, -target});
        break;
      case Type::nu_svc: add_with_share(row, target < 0, target, 0); break;
      case Type::one_class: add_with_share(row, 0, 1, 0); break;
      case Type::epsilon_svr:
        all.push_back({row, 0, 0, c, options.epsilon - target});
        all.push_back({row, 0, -c, 0, -options.epsilon - target});
        break;
      case Type::nu_svr: add_with_share(row, 0, c, -target); add_with_share(row, 1, -c, -target);
    }
  }
  return all;
}

}  // namespace

Machine fit_machine(const Task& task, RowCache& cache, const Options& options,
                    const std::function<void(double)>& progress) {
  const Solution solution = solve(task.rows, unknowns_of(task, options), cache, options, progress);
  const auto [upper, lower] = solution.levels;
  const bool has_two_groups = options.type == Type::nu_svc || options.type == Type::nu_svr;
  // nu-SVC's margin is a variable too, and its model is scaled to a margin of one.
  const double margin = options.type == Type::nu_svc ? (upper - lower) / 2 : 1;
  expect(margin != 0, "nu-SVC finds no margin between the classes; raise nu");
  Machine machine{.report = solution.report};
  machine.report.rho = (has_two_groups ? (upper + lower) / 2 : upper) / margin;
  machine.report.objective /= margin * margin;
  for (std::size_t row = 0; row < task.rows.size(); ++row) {
    if (solution.weights[row] == 0) continue;
    machine.rows.push_back(task.rows[row]);
    machine.weights.push_back(solution.weights[row] / margin);
  }
  machine.report.support_vectors = std::ssize(machine.rows);
  return machine;
}

std::vector<double> Machine::decide(const KernelMatrix& kernel, const Ids& columns) const {
  std::vector<double> values = kernel.weighted_sums(rows, weights, columns);
  for (double& value : values) value -= report.rho;
  return values;
}

std::vector<int> draw_folds(const std::vector<double>& targets, int folds, bool is_stratified) {
  Ids order(targets.size()), fold_of(targets.size());
  std::iota(order.begin(), order.end(), 0);
  std::mt19937 random;
  for (std::size_t i = 1; i < order.size(); ++i) std::swap(order[i], order[random() % (i + 1)]);
  if (is_stratified) std::ranges::stable_sort(order, {}, [&](int row) { return targets[row]; });
  for (std::size_t i = 0; i < order.size(); ++i) fold_of[order[i]] = int(i % folds);
  return fold_of;
}

}  // namespace weft::svm
