#include <algorithm>
#include <cmath>

#include "svm/machine.h"

namespace weft::svm {
namespace {

using Numbers = std::vector<double>;

Numbers held_out_decisions(const Task& task, bool has_classes, RowCache& cache,
                           const Options& options, const std::function<void(double)>& progress) {
  constexpr int folds = 5;
  const std::vector<int> fold_of = draw_folds(task.targets, folds, has_classes);
  Numbers decisions(task.rows.size());
  for (int fold = 0; fold < folds; ++fold) {
    Task rest{{}, {}, task.positive_c, task.negative_c};
    Ids held;
    for (std::size_t i = 0; i < task.rows.size(); ++i) {
      (fold_of[i] == fold ? held : rest.rows).push_back(task.rows[i]);
      if (fold_of[i] != fold) rest.targets.push_back(task.targets[i]);
    }
    if (held.empty() || rest.rows.empty()) continue;
    const bool is_one_sided = std::ranges::min(rest.targets) == std::ranges::max(rest.targets);
    const Numbers values =
        is_one_sided ? Numbers(held.size(), rest.targets[0])
                     : fit_machine(rest, cache, options, progress).decide(cache.kernel(), held);
    for (std::size_t i = 0, next = 0; i < task.rows.size(); ++i) {
      if (fold_of[i] == fold) decisions[i] = values[next++];
    }
  }
  return decisions;
}

// Platt's 1 / (1 + exp(a x + b)), by Newton's method with backtracking.
std::pair<double, double> fit_sigmoid(const Numbers& decisions, const Numbers& targets) {
  const auto positives = double(std::ranges::count(targets, 1)),
             negatives = double(targets.size()) - positives;
  const auto wanted = [&](std::size_t i) {
    return targets[i] > 0 ? (positives + 1) / (positives + 2) : 1 / (negatives + 2);
  };
  const auto loss_at = [&](double a, double b) {
    double loss = 0;
    for (std::size_t i = 0; i < targets.size(); ++i) {
      const double z = a * decisions[i] + b;
      loss += wanted(i) * z + std::max(-z, 0.0) + std::log1p(std::exp(-std::abs(z)));
    }
    return loss;
  };
  double a = 0, b = std::log((negatives + 1) / (positives + 1));
  for (int iteration = 0; iteration < 100; ++iteration) {
    double by_a = 0, by_b = 0, aa = 1e-12, ab = 0, bb = 1e-12;
    for (std::size_t i = 0; i < targets.size(); ++i) {
      const double x = decisions[i], p = 1 / (1 + std::exp(a * x + b)), spread = p * (1 - p);
      by_a += x * (wanted(i) - p);
      by_b += wanted(i) - p;
      aa += x * x * spread;
      ab += x * spread;
      bb += spread;
    }
    if (std::max(std::abs(by_a), std::abs(by_b)) < 1e-5) break;
    const double determinant = aa * bb - ab * ab, loss = loss_at(a, b);
    const double da = (ab * by_b - bb * by_a) / determinant,
                 db = (ab * by_a - aa * by_b) / determinant;
    double step = 1;
    while (step > 1e-10 &&
           !(loss_at(a + step * da, b + step * db) < loss + 1e-4 * step * (by_a * da + by_b * db)))
      step /= 2;
    if (step <= 1e-10) break;
    a += step * da;
    b += step * db;
  }
  return {a, b};
}

// The mean error, without those beyond five standard deviations.
double fit_laplace(const Numbers& decisions, const Numbers& targets) {
  double scale = HUGE_VAL;
  for (int pass = 0; pass < 2; ++pass) {
    double total = 0, count = 0;
    for (std::size_t i = 0; i < targets.size(); ++i) {
      const double error = std::abs(targets[i] - decisions[i]);
      if (error > 5 * std::sqrt(2) * scale) continue;
      total += error;
      ++count;
    }
    scale = total / count;
  }
  return scale;
}

// Que and Lin's bins: five of equal numbers of rows on each side of the boundary. The marks are
// the middles of those.
Numbers find_density_marks(Numbers decisions) {
  constexpr int64_t bins = 5;
  std::ranges::sort(decisions);
  const int64_t outside = std::ranges::lower_bound(decisions, 0.0) - decisions.begin(),
                inside = std::ssize(decisions) - outside;
  expect(outside >= bins && inside >= bins,
         "probabilities need five rows on each side of the boundary, but " +
             std::to_string(inside) + " are inside and " + std::to_string(outside) + " outside");
  const auto edge = [&](int64_t i) {
    if (i == bins) return 0.0;
    return decisions[i < bins ? i * outside / bins : outside - 1 + (i - bins) * inside / bins];
  };
  Numbers marks;
  for (int64_t i = 0; i < 2 * bins; ++i) marks.push_back((edge(i) + edge(i + 1)) / 2);
  return marks;
}

}  // namespace

void fit_probabilities(Machine& machine, const Task& task, RowCache& cache, const Options& options,
                       const std::function<void(double)>& progress) {
  if (options.type == Type::one_class) {
    machine.density_marks = find_density_marks(machine.decide(cache.kernel(), task.rows));
    return;
  }
  const bool has_classes = Model{options.type}.has_classes();
  const Numbers decisions = held_out_decisions(task, has_classes, cache, options, progress);
  if (has_classes) {
    std::tie(machine.probability_a, machine.probability_b) = fit_sigmoid(decisions, task.targets);
  } else {
    machine.probability_a = fit_laplace(decisions, task.targets);
  }
}

}  // namespace weft::svm
