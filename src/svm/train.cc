// Solves the problems of a training, a cross-validation or a grid side by side, on one kernel.

#include <algorithm>
#include <atomic>
#include <future>
#include <numeric>

#include "svm/training_set.h"
#include "weft/cores.h"

namespace weft::svm {
namespace {

// A slope is a sum of many weights times values of the kernel, whose errors mostly cancel.
constexpr double error_growth = 100;

Ids all_rows(const Data& data) {
  Ids rows(data.labels.size());
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

Options completed(const Data& data, Options options) {
  check(options);
  const std::vector<std::int32_t>& indices = data.rows.indices;
  if (options.kernel.gamma > 0 || indices.empty()) return options;
  const auto [lowest, highest] = std::ranges::minmax(indices);
  options.kernel.gamma = 1 / (double(highest) + (lowest == 0));
  return options;
}

class Training {
 public:
  Training(const Data& data, const Options& options, const std::vector<TrainingSet>& sets,
           const std::vector<double>& cs)
      : options_(options), cs_(cs) {
    for (const TrainingSet& set : sets) {
      for (std::size_t problem = 0; problem < set.problems(); ++problem)
        jobs_.emplace_back(&set, problem);
    }
    // With few problems, each has all the threads in turn.
    const std::size_t cores =
        options.session.threads > 0 ? options.session.threads : usable_cores();
    threads_ = jobs_.size() >= cores ? cores : 1;
    SessionOptions session = options.session;
    if (threads_ > 1) session.threads = 1;
    kernel_.emplace(data.rows, options.kernel, options.tolerance / error_growth / greatest_weight(),
                    session);
    shared_.emplace(*kernel_, all_rows(data), options.cache_bytes);
    if (shared_->capacity() < data.labels.size()) shared_.reset();
  }

  // For each C, the machines of each set in turn.
  std::vector<std::vector<Machine>> run() && {
    machines_.assign(cs_.size(), std::vector<Machine>(jobs_.size()));
    std::vector<std::future<void>> others;
    for (std::size_t i = 1; i < threads_; ++i)
      others.push_back(std::async(std::launch::async, [this] { work(); }));
    work();
    for (std::future<void>& other : others) other.get();
    return std::move(machines_);
  }

 private:
  double greatest_weight() const {
    // nu-SVC's weights are at most 1, but its margin may be tiny.
    if (options_.type == Type::nu_svc) return 100;
    if (options_.type == Type::one_class) return 1;
    double factor = 1;
    for (const auto& [label, weight] : options_.class_weights) factor = std::max(factor, weight);
    return factor * std::ranges::max(cs_);
  }

  void work() {
    try {
      for (std::size_t job = taken_++; job < jobs_.size(); job = taken_++) solve(job);
    } catch (...) {
      taken_ = jobs_.size();
      throw;
    }
  }

  void solve(std::size_t job) {
    const auto [set, problem] = jobs_[job];
    RowCache own(*kernel_, set->task(problem, 1).rows, options_.cache_bytes / int64_t(threads_));
    RowCache& cache = shared_ ? *shared_ : own;
    const auto progress = [&](double violation) {
      if (!options_.on_progress) return;
      const std::lock_guard lock(mutex_);
      options_.on_progress(solved_, int64_t(jobs_.size() * cs_.size()), violation);
    };
    for (std::size_t i = 0; i < cs_.size(); ++i, ++solved_) {
      const Task task = set->task(problem, cs_[i]);
      Machine& machine = machines_[i][job] = fit_machine(task, cache, options_, progress);
      if (options_.probabilities) fit_probabilities(machine, task, cache, options_, progress);
    }
  }

  const Options& options_;
  const std::vector<double>& cs_;
  std::vector<std::pair<const TrainingSet*, std::size_t>> jobs_;
  std::size_t threads_;
  std::optional<KernelMatrix> kernel_;
  // If it has room for every row, all problems use it.
  std::optional<RowCache> shared_;
  std::vector<std::vector<Machine>> machines_;
  std::atomic<std::size_t> taken_ = 0;
  std::atomic<int64_t> solved_ = 0;
  std::mutex mutex_;
};

void validate(const Data& data, const Options& options, const std::vector<double>& cs, int folds,
              std::span<GridPoint> points) {
  const std::vector<int> fold_of =
      draw_folds(data.labels, folds, Model{options.type}.has_classes());
  std::vector<TrainingSet> sets;
  for (int fold = 0; fold < folds; ++fold) {
    Ids rows = all_rows(data);
    std::erase_if(rows, [&](int row) { return fold_of[row] == fold; });
    sets.emplace_back(data, std::move(rows), options);
  }
  const auto machines = Training(data, options, sets, cs).run();
  for (std::size_t fold = 0, first = 0; fold < sets.size(); first += sets[fold++].problems()) {
    Ids held = all_rows(data);
    std::erase_if(held, [&](int row) { return fold_of[row] != int(fold); });
    Rows rows;
    for (const int row : held) rows.append(data.rows, row);
    for (std::size_t i = 0; i < cs.size(); ++i) {
      const Model model =
          sets[fold].assemble(std::span(machines[i]).subspan(first, sets[fold].problems()));
      const Predictions found =
          predict(model, rows, {!model.probability_b.empty(), options.session});
      for (std::size_t k = 0; k < held.size(); ++k)
        points[i].predictions[held[k]] = found.values[k];
    }
  }
}

}  // namespace

Model train(const Data& data, const Options& given) {
  check(data);
  const Options options = completed(data, given);
  const std::vector sets{TrainingSet(data, all_rows(data), options)};
  const auto machines = Training(data, options, sets, {options.c}).run();
  return sets[0].assemble(machines[0]);
}

std::vector<GridPoint> grid_search(const Data& data, const Options& given,
                                   const std::vector<double>& cs, const std::vector<double>& gammas,
                                   int folds) {
  check(data);
  expect(folds >= 2 && data.labels.size() >= 2,
         "cross-validation needs at least two folds and two rows");
  expect(!cs.empty(), "a grid needs at least one C");
  std::vector<GridPoint> points;
  for (const double gamma : gammas) {
    Options options = given;
    for (const double c : cs) {
      options.c = c;
      options.kernel.gamma = gamma;
      options = completed(data, options);
      points.push_back({c, options.kernel.gamma, std::vector<double>(data.labels.size())});
    }
    validate(data, options, cs, int(std::min<int64_t>(folds, data.rows.size())),
             std::span(points).last(cs.size()));
  }
  return points;
}

std::vector<double> cross_validate(const Data& data, const Options& options, int folds) {
  return grid_search(data, options, {options.c}, {options.kernel.gamma}, folds)[0].predictions;
}

}  // namespace weft::svm
