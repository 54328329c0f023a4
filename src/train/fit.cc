#include "weft/fit.h"

#include <algorithm>
#include <cmath>
#include <sstream>
#include <utility>

#include "train/best_checkpoint.h"
#include "train/settings.h"
#include "train/signals.h"
#include "weft/summary_writer.h"

namespace weft {
namespace {

using std::int64_t;
using Clock = std::chrono::steady_clock;

Values values_of(const Metrics& metrics) {
  Values values;
  for (const auto& [name, value] : metrics) {
    const DType dtype = value.dtype();
    const bool is_real_number = is_float(dtype) || is_integer(dtype) || dtype == boolean;
    train::expect(value.shape().compatible_with({}) && is_real_number,
                  "the metric \"" + name + "\" must be one number, got " +
                      train::type_text(value.dtype(), value.shape()),
                  {});
    values.push_back(value);
  }
  return values;
}

// Means over batches, each of which counts by its size.
struct Tally {
  void add(const Metrics& metrics, const Tensors& results, const Tensors& batch) {
    const auto size = double(batch[0].shape().rank() > 0 ? batch[0].shape()[0] : 1);
    for (auto result = results.begin(); const auto& [name, value] : metrics)
      sums[name] += size * result++->cast(f64).item<double>();
    examples += size;
  }
  Scores means() const {
    Scores scores = sums;
    for (auto& [name, sum] : scores) sum /= examples;
    return scores;
  }

  Scores sums;
  double examples = 0;
};

bool is_finite(const Tensor& tensor) {
  const Tensor wide = tensor.cast(f64);
  return std::ranges::all_of(wide.data<double>(), [](double x) { return std::isfinite(x); });
}

class Run {
 public:
  Run(const Training& training, const SupervisorOptions& run, const FitOptions& options)
      : training_(training),
        options_(options),
        steps_(run.steps),
        speaks_(!run.group || run.group->rank() == 0) {
    if (options.keep_best) {
      train::expect(!run.folder.empty() && options.evaluation &&
                        options.evaluation->metrics.contains(options.keep_best->metric),
                    "keep_best needs a folder, and an evaluation with the metric \"" +
                        options.keep_best->metric + '"',
                    {});
      best_.emplace(run.folder, *options.keep_best);
    }
    if (!speaks_ || options.logs.empty()) return;
    logs_.emplace(options.logs);
    logs_->graph(training.update.graph());
  }

  void start(Session session) {
    step_ = session.prepare({training_.feeds, values_of(training_.metrics), {training_.update}});
    session_ = session;
    batches_.reset();
    finite_metrics_ = std::ssize(training_.metrics);
  }

  void train(int64_t number) {
    if (!batches_) resume_at(number);
    const Tensors batch = *batches_->next();
    const Tensors metrics = (*step_)(batch);
    tally_.add(training_.metrics, metrics, batch);
    done = number + 1;
    const auto finite = std::ranges::count_if(metrics, is_finite);
    if (finite < std::exchange(finite_metrics_, finite) && *done >= next_check_) {
      require_numbers();
      next_check_ = *done + std::exchange(check_gap_, 2 * check_gap_);
    }
    if (*done % options_.report_every == 0 || done == steps_) report();
    if (options_.evaluate_every > 0 && *done % options_.evaluate_every == 0 && *done < steps_)
      assess(*done);
  }

  Scores assess(int64_t step) {
    if (!speaks_ || !options_.evaluation) return {};
    const Clock::time_point start = Clock::now();
    const Scores scores = evaluate(*session_, *options_.evaluation);
    publish("evaluation", scores, step, "");
    if (best_) best_->offer(*session_, step, scores);
    for (const Variable& variable : logs_ ? session_->graph().variables() : Variables()) {
      if (!variable.trainable()) continue;
      const Tensor weights = get_variable(*session_, variable.name());
      if (is_finite(weights)) logs_->histogram(variable.name(), weights, step);
    }
    since_ += Clock::now() - start;
    return scores;
  }

  // Nothing if it has run no step.
  std::optional<int64_t> done;

 private:
  // The supervisor looks only before it saves. A metric alone proves nothing, since it may be 0 /
  // 0.
  void require_numbers() const {
    for (const Variable& variable : session_->graph().variables()) {
      if (!variable.trainable()) continue;
      const Tensor weights = get_variable(*session_, variable.name()).cast(f64);
      train::expect(
          std::ranges::none_of(weights.data<double>(), [](double x) { return std::isnan(x); }),
          "training diverged: the variable \"" + variable.name() + "\" has a NaN after step " +
              std::to_string(*done),
          {});
    }
  }

  void resume_at(int64_t number) {
    BatchOptions endless = training_.batches;
    endless.first = number;
    endless.epochs = 0;
    batches_.emplace(training_.data, endless);
    if (logs_) logs_->restart_at(number + 1);
    if (speaks_ && options_.progress && number > 0)
      *options_.progress << "resuming after step " << number << std::endl;
    tally_ = {};
    since_ = Clock::now();
  }

  void report() {
    const std::chrono::duration<double> time = Clock::now() - std::exchange(since_, Clock::now());
    const Tally tally = std::exchange(tally_, {});
    publish("training", tally.means(), *done,
            "  " + std::to_string(std::lround(tally.examples / time.count())) + " examples/s");
  }

  void publish(const std::string& kind, const Scores& scores, int64_t step,
               const std::string& more) const {
    std::ostringstream line;
    line.precision(4);
    line << "step " << step << '/' << steps_ << "  " << kind;
    for (const auto& [name, score] : scores) {
      line << "  " << name << ' ' << score;
      if (logs_) logs_->scalar(kind + '/' + name, score, step);
    }
    if (speaks_ && options_.progress) *options_.progress << line.str() << more << std::endl;
  }

  const Training& training_;
  const FitOptions& options_;
  int64_t steps_;
  bool speaks_;
  std::optional<SummaryWriter> logs_;
  std::optional<Session> session_;
  std::optional<Step> step_;
  std::optional<Batches> batches_;
  std::optional<train::BestCheckpoint> best_;
  // In the last step. Each check that finds nothing puts the next further off.
  std::ptrdiff_t finite_metrics_ = 0;
  int64_t next_check_ = 0, check_gap_ = 1;
  Tally tally_;
  Clock::time_point since_;
};

}  // namespace

Scores evaluate(Session session, const Evaluation& evaluation) {
  train::expect(evaluation.batches.epochs > 0, "an evaluation's batches must have an end", {});
  const Step step = session.prepare(
      {.feeds = evaluation.feeds, .fetches = values_of(evaluation.metrics), .is_isolated = true});
  Tally tally;
  for (const Tensors& batch : Batches(evaluation.data, evaluation.batches))
    tally.add(evaluation.metrics, step(batch), batch);
  train::expect(tally.examples > 0, "there is no example to evaluate on", {});
  return tally.means();
}

FitResult fit(const Training& training, SupervisorOptions supervision, const FitOptions& options) {
  train::expect_positive(supervision.steps, "the number of steps", {});
  train::expect_positive(options.report_every, "report_every", {});
  std::optional<train::SignalCatcher> signals;
  if (options.stops_on_signals) signals.emplace();
  std::stop_source stop;
  const std::stop_token callers_stop = std::exchange(supervision.stop, stop.get_token());

  Run run(training, supervision, options);
  const Session session =
      train_supervised(training.update.graph(), supervision, [&](Session& fresh) {
        run.start(fresh);
        return [&](int64_t number) {
          run.train(number);
          if (callers_stop.stop_requested() || (signals && signals->caught())) stop.request_stop();
        };
      });
  if (run.done && *run.done < supervision.steps) return {session, false};
  return {session, true, run.assess(supervision.steps)};
}

}  // namespace weft
