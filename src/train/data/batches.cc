// The threads that prepare batches, and the queue that puts them back in order.

#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

#include "train/data/batcher.h"
#include "train/settings.h"
#include "weft/session.h"

namespace weft {
namespace {

using std::int64_t;
using train::expect;

void check(const Source& source, const BatchOptions& options) {
  expect(source.open && !source.columns.empty(), "the source has no columns, or no way to open it",
         {});
  for (const Column& column : source.columns) {
    expect(column.shape.is_static() &&
               (traits_of(column.dtype).bytes > 0 || column.dtype == DType::string),
           "the column \"" + column.name + "\" must be numbers or strings of a fixed shape", {});
  }
  train::expect_positive(options.size, "the size of a batch", {});
  train::expect_positive(options.prefetch, "prefetch", {});
  expect(options.threads > 0 && options.threads <= 256, "threads must be from 1 to 256", {});
  expect(options.shuffle >= 0 && options.epochs >= 0 && options.first >= 0,
         "shuffle, epochs and first must not be negative", {});
  expect(options.shard >= 0 && options.shard < options.shards,
         "there is no shard " + std::to_string(options.shard) + " of " +
             std::to_string(options.shards),
         {});
}

std::optional<Step> prepare_transform(const Source& source, const BatchOptions& options) {
  if (!options.transform) return std::nullopt;
  Graph graph({.seed = options.seed});
  Values feeds;
  for (const Column& column : source.columns) {
    Dims dims = column.shape.dims();
    dims.insert(dims.begin(), dynamic);
    feeds.push_back(graph.input("column_" + std::to_string(feeds.size()), column.dtype, dims));
  }
  const Value seed = graph.input("seed", i64, {2});
  const Values results = options.transform(feeds, seed);
  expect(!results.empty(), "the transform must give at least one value", {});
  feeds.push_back(seed);
  return Session(graph, {.threads = 1, .device = "cpu"}).prepare({feeds, results});
}

}  // namespace

class Batches::Queue {
 public:
  Queue(const Source& source, const BatchOptions& options)
      : options_(options),
        transform_(prepare_transform(source, options)),
        batcher_(source, options),
        read_(options.first),
        taken_(options.first) {
    for (int i = 0; i < options.threads; ++i) threads_.emplace_back([this] { work(); });
  }

  ~Queue() { stop_.request_stop(); }

  std::optional<Tensors> take() {
    std::unique_lock lock(mutex_);
    has_batch_.wait(lock, [&] { return ready_.contains(taken_); });
    const Outcome& outcome = ready_[taken_];
    if (outcome.error) std::rethrow_exception(outcome.error);
    if (outcome.batch.empty()) return std::nullopt;
    Tensors batch = std::move(ready_.extract(taken_++).mapped().batch);
    // The threads work in bursts, so that they seldom take a core from the training.
    if (std::ssize(ready_) <= options_.prefetch / 2) has_room_.notify_all();
    return batch;
  }

 private:
  // The last has no batch.
  struct Outcome {
    Tensors batch;
    std::exception_ptr error;
  };

  void work() {
    const std::stop_token stop = stop_.get_token();
    for (bool goes_on = true; goes_on;) {
      Outcome outcome;
      std::unique_lock reading(reading_);
      if (has_ended_) return;
      const int64_t number = read_++;
      try {
        has_ended_ = true;
        outcome.batch = batcher_.next(stop);
        has_ended_ = outcome.batch.empty();
        reading.unlock();
        if (transform_ && !outcome.batch.empty())
          outcome.batch = transformed(outcome.batch, number);
      } catch (...) {
        outcome = {{}, std::current_exception()};
      }
      reading = {};
      goes_on = !outcome.batch.empty();
      std::unique_lock lock(mutex_);
      if (!has_room_.wait(lock, stop, [&] { return number < taken_ + options_.prefetch; })) return;
      ready_[number] = std::move(outcome);
      has_batch_.notify_all();
    }
  }

  Tensors transformed(Tensors batch, int64_t number) const {
    batch.push_back(
        Tensor::of<int64_t>({int64_t(options_.seed), number * options_.shards + options_.shard}));
    try {
      return (*transform_)(batch);
    } catch (const Error& error) {
      throw Error(error.code(), "batch " + std::to_string(number) + ": " + error.message(),
                  error.node(), error.where());
    }
  }

  const BatchOptions options_;
  const std::optional<Step> transform_;
  std::stop_source stop_;

  std::mutex reading_;
  train::Batcher batcher_;
  int64_t read_;
  bool has_ended_ = false;

  std::mutex mutex_;
  std::condition_variable_any has_batch_, has_room_;
  std::map<int64_t, Outcome> ready_;
  int64_t taken_;

  std::vector<std::jthread> threads_;
};

Batches::Batches(Source source, BatchOptions options) {
  check(source, options);
  queue_ = std::make_unique<Queue>(source, options);
}

Batches::Batches(Batches&& other) noexcept = default;
Batches& Batches::operator=(Batches&& other) noexcept = default;
Batches::~Batches() = default;

std::optional<Tensors> Batches::next() { return queue_ ? queue_->take() : std::nullopt; }

}  // namespace weft
