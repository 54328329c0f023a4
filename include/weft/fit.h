#pragma once

// A whole training run. See docs/training.md.

#include <iosfwd>
#include <map>

#include "weft/batches.h"
#include "weft/supervisor.h"

#pragma GCC visibility push(default)
namespace weft {

// Scalars by name, each a mean over its batch.
using Metrics = std::map<std::string, Value>;
using Scores = std::map<std::string, double>;

struct Training {
  // One for each tensor of a batch.
  Values feeds;
  Effect update;
  Metrics metrics;
  // Batch n feeds step n, so `batches.first` and `batches.epochs` are ignored. In a group,
  // `batches.shard` and `batches.shards` give each rank its own examples.
  Source data;
  BatchOptions batches;
};

struct Evaluation {
  Values feeds;
  Metrics metrics;
  Source data;
  BatchOptions batches;
};

// Keeps the checkpoint with the best score of all evaluations, in the run's folder "best".
struct KeepBest {
  // One of the evaluation's metrics.
  std::string metric;
  bool higher_is_better = false;
};

struct FitOptions {
  // Steps between reports, each of which has the means of the metrics since the last.
  std::int64_t report_every = 100;
  // Runs at the end, and also every so many steps unless that is 0.
  std::optional<Evaluation> evaluation;
  std::int64_t evaluate_every = 0;
  // Gets a line for each report and evaluation.
  std::ostream* progress = nullptr;
  // For TensorBoard: the graph, the metrics, and at each evaluation a histogram of each weight.
  std::filesystem::path logs;
  // While it runs, SIGINT and SIGTERM act as SupervisorOptions::stop does. A second one acts as it
  // would by default. Only one run at a time can ask for this.
  bool stops_on_signals = false;
  std::optional<KeepBest> keep_best;
};

struct FitResult {
  Session session;
  // False if it was stopped early. The same call then goes on as if it had not been, bit for bit.
  bool is_finished;
  // Of the evaluation at the end. In a group, only rank 0 evaluates, reports and logs.
  Scores scores;
};

// Runs `run.steps` steps, or those that are left after the last checkpoint in `run.folder`.
FitResult fit(const Training& training, SupervisorOptions run, const FitOptions& options = {});

// The mean of each metric over all the examples. It changes no variable and no random stream.
Scores evaluate(Session session, const Evaluation& evaluation);

}  // namespace weft
#pragma GCC visibility pop
