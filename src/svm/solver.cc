// Takes a working set of the worst violators at a time, so that its rows of the kernel are one
// matrix product, and optimises those variables alone.

#include "svm/solver.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "svm/vector_loops.h"

namespace weft::svm {
namespace {

// Its kernel then stays in a core's second-level cache.
constexpr std::size_t max_working_set = 448;

class Solver {
 public:
  Solver(const Ids& rows, std::vector<Unknown> unknowns, RowCache& cache, const Options& options)
      : rows_(rows),
        unknowns_(std::move(unknowns)),
        cache_(cache),
        options_(options),
        sums_(rows.size()) {
    activate_all();
    add_changes(std::vector<double>(rows.size()), everything(rows.size()), sums_);
  }

  Solution run(const std::function<void(double)>& progress) {
    const int64_t max_steps = 2 * std::max<int64_t>(10'000'000, 100 * std::ssize(unknowns_));
    for (int round = 1;; ++round) {
      const double violation = measure();
      progress(violation);
      report_.has_converged = violation < options_.tolerance;
      if (!report_.has_converged && report_.iterations < max_steps) {
        if (options_.shrinks && cache_.is_crowded()) shrink();
        choose_working_set(round);
        if (improve(violation)) continue;
      }
      if (active_.size() == unknowns_.size()) return solution();
      unshrink();
    }
  }

 private:
  struct Bounds {
    // The least slope of a variable that can rise, and the greatest of one that can fall.
    double least = HUGE_VAL, greatest = -HUGE_VAL;
  };

  static Ids everything(std::size_t count) {
    Ids all(count);
    std::iota(all.begin(), all.end(), 0);
    return all;
  }

  double slope(int index) const { return sums_[unknowns_[index].row] + unknowns_[index].linear; }

  std::vector<double> weights() const {
    std::vector<double> all(rows_.size());
    for (const Unknown& unknown : unknowns_) all[unknown.row] += unknown.value;
    return all;
  }

  Ids in_data(Ids rows) const {
    for (int& row : rows) row = rows_[row];
    return rows;
  }

  void activate(Ids rows) {
    places_.assign(rows_.size(), -1);
    const Ids& columns = cache_.columns();
    for (const int row : rows)
      places_[row] = int(std::ranges::lower_bound(columns, rows_[row]) - columns.begin());
    active_rows_ = std::move(rows);
    active_ = everything(unknowns_.size());
    for (Ids* indices : {&active_, &working_set_})
      std::erase_if(*indices, [&](int index) { return places_[unknowns_[index].row] < 0; });
  }
  void activate_all() { activate(everything(rows_.size())); }

  // Adds to the sums of `targets` what the weights' change since `old` brings.
  void add_changes(const std::vector<double>& old, const Ids& targets,
                   std::vector<double>& sums) const {
    Ids changed;
    std::vector<double> changes;
    for (int row = 0; const double weight : weights()) {
      if (weight != old[row]) {
        changed.push_back(rows_[row]);
        changes.push_back(weight - old[row]);
      }
      ++row;
    }
    const std::vector<double> added =
        cache_.kernel().weighted_sums(changed, changes, in_data(targets));
    for (std::size_t i = 0; i < targets.size(); ++i) sums[targets[i]] += added[i];
  }

  double measure() {
    bounds_[0] = bounds_[1] = {};
    double poison = 0;
    for (const int index : active_) {
      const Unknown& unknown = unknowns_[index];
      Bounds& bounds = bounds_[unknown.group];
      if (unknown.can_rise()) bounds.least = std::min(bounds.least, slope(index));
      if (unknown.can_fall()) bounds.greatest = std::max(bounds.greatest, slope(index));
      poison += 0 * slope(index);
    }
    expect(poison == 0,
           "the kernel's values overflow; scale the features, or lower gamma or the degree");
    return std::max(bounds_[0].greatest - bounds_[0].least, bounds_[1].greatest - bounds_[1].least);
  }

  // Sets aside the rows whose variables are pressed hard against a bound, so that the cache's are
  // shorter.
  void shrink() {
    std::vector<bool> stays(rows_.size());
    for (const int index : active_) {
      const Unknown& unknown = unknowns_[index];
      const Bounds& bounds = bounds_[unknown.group];
      if ((unknown.can_rise() && slope(index) <= bounds.greatest) ||
          (unknown.can_fall() && slope(index) >= bounds.least))
        stays[unknown.row] = true;
    }
    Ids kept = active_rows_;
    std::erase_if(kept, [&](int row) { return !stays[row]; });
    if (5 * kept.size() > 4 * active_rows_.size()) return;
    if (active_.size() == unknowns_.size()) {
      exact_weights_ = weights();
      exact_sums_ = sums_;
    }
    cache_.set_columns(in_data(kept));
    activate(std::move(kept));
  }

  void unshrink() {
    Ids stale = everything(rows_.size());
    std::erase_if(stale, [&](int row) { return places_[row] >= 0; });
    add_changes(exact_weights_, stale, exact_sums_);
    for (const int row : stale) sums_[row] = exact_sums_[row];
    cache_.set_columns(all_columns_);
    activate_all();
  }

  // The worst violators each way, and then as many of the last set as fit, the free ones first.
  void choose_working_set(int round) {
    if (is_small_) {
      working_set_ = active_;
      return;
    }
    const std::size_t size = std::min(max_working_set, cache_.capacity());
    // The first violators are far from the last, so their rows would be wasted.
    const std::size_t each_way =
        std::min<std::size_t>(size / 4, 32 * round) / (bounds_[1].least < HUGE_VAL ? 2 : 1);
    Ids chosen;
    std::vector<bool> is_chosen(unknowns_.size());
    const auto choose = [&](int index) {
      if (chosen.size() < size && !is_chosen[index]) chosen.push_back(index);
      is_chosen[index] = true;
    };
    std::vector<std::pair<double, int>> violators[2][2];
    for (const int index : active_) {
      const Unknown& unknown = unknowns_[index];
      const Bounds& bounds = bounds_[unknown.group];
      if (unknown.can_rise() && slope(index) < bounds.greatest)
        violators[unknown.group][0].emplace_back(slope(index), index);
      if (unknown.can_fall() && slope(index) > bounds.least)
        violators[unknown.group][1].emplace_back(-slope(index), index);
    }
    for (auto& group : violators) {
      for (auto& list : group) {
        const auto end = list.begin() + long(std::min(each_way, list.size()));
        std::partial_sort(list.begin(), end, list.end());
        for (auto entry = list.begin(); entry != end; ++entry) choose(entry->second);
      }
    }
    for (const int index : working_set_) {
      if (unknowns_[index].can_rise() && unknowns_[index].can_fall()) choose(index);
    }
    for (const int index : working_set_) choose(index);
    working_set_ = std::move(chosen);
  }

  // False if rounding leaves no step to take.
  bool improve(double violation) {
    Ids indices = working_set_, rows;
    std::ranges::sort(indices, {},
                      [&](int index) { return std::pair(unknowns_[index].group, index); });
    part_.unknowns.clear();
    part_.slopes.clear();
    for (const int index : indices) {
      part_.unknowns.push_back(unknowns_[index]);
      part_.slopes.push_back(slope(index));
      rows.push_back(unknowns_[index].row);
    }
    const std::vector<const float*> lines = cache_.fetch(in_data(rows));
    for (int& row : rows) row = places_[row];
    part_.kernel.resize(rows.size() * rows.size());
    for (float* next = part_.kernel.data(); const float* line : lines) {
      for (const int place : rows) *next++ = line[place];
    }
    report_.iterations += optimize(
        part_, is_small_ ? options_.tolerance : std::max(options_.tolerance / 2, violation / 10),
        100 * std::ssize(rows));

    std::vector<double> added(cache_.columns().size());
    bool has_moved = false;
    for (std::size_t i = 0; i < indices.size(); ++i) {
      const double change = part_.unknowns[i].value - unknowns_[indices[i]].value;
      if (change == 0) continue;
      has_moved = true;
      unknowns_[indices[i]].value = part_.unknowns[i].value;
      add_multiple(added.data(), change, lines[i], added.size());
    }
    for (const int row : active_rows_) sums_[row] += added[places_[row]];
    return has_moved;
  }

  Solution solution() {
    Solution found{weights(), {}, report_};
    double totals[2] = {}, counts[2] = {};
    for (int index = 0; const Unknown& unknown : unknowns_) {
      const double own = slope(index++);
      const bool is_free = unknown.can_rise() && unknown.can_fall();
      totals[unknown.group] += is_free ? own : 0;
      counts[unknown.group] += is_free;
      found.report.objective += unknown.value * (own + unknown.linear) / 2;
      found.report.bounded_vectors += !is_free && unknown.value != 0;
    }
    for (const int group : {0, 1}) {
      const auto [least, greatest] = bounds_[group];
      found.levels[group] = counts[group] > 0      ? totals[group] / counts[group]
                            : std::isinf(least)    ? greatest
                            : std::isinf(greatest) ? least
                                                   : (least + greatest) / 2;
    }
    return found;
  }

  const Ids& rows_;
  std::vector<Unknown> unknowns_;
  RowCache& cache_;
  const Ids all_columns_ = cache_.columns();
  const Options& options_;
  // Then one working set holds all the variables.
  const bool is_small_ = unknowns_.size() <= 2048 && cache_.kernel().is_cheap(rows_.size()) &&
                         cache_.capacity() >= 2 * unknowns_.size();
  // The kernel times the weights. Only the active rows' are up to date.
  std::vector<double> sums_;
  // As they were when all last were.
  std::vector<double> exact_sums_, exact_weights_;
  Ids active_, active_rows_, working_set_;
  // Each active row's place among the cache's columns, and otherwise -1.
  Ids places_;
  Bounds bounds_[2];
  Subproblem part_;
  Report report_;
};

}  // namespace

Solution solve(const Ids& rows, std::vector<Unknown> unknowns, RowCache& cache,
               const Options& options, const std::function<void(double)>& progress) {
  return Solver(rows, std::move(unknowns), cache, options).run(progress);
}

}  // namespace weft::svm
