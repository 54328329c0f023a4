#pragma once

#include <cstdint>
#include <deque>
#include <list>
#include <memory>
#include <mutex>
#include <random>
#include <stop_token>
#include <string>
#include <vector>

#include "graph/op/op_def.h"
#include "ops/state/resettable.h"

namespace weft {

struct QueueSpec {
  // An element is one tensor of each of these.
  std::vector<DType> dtypes;
  // Empty if any will do. Sizes are `dynamic` only where batches are padded.
  Shapes shapes;
  std::int64_t capacity = 0;
  bool shuffles = false;
  // How many elements stay behind to be shuffled with later ones, until the queue is closed.
  std::int64_t reserve = 0;
  Dims seeds;

  bool operator==(const QueueSpec&) const = default;
};

// Elements on their way from one step to another. Thread-safe. A request that cannot be met waits
// in line, on no thread, and the call that makes it possible ends it.
class Queue final : public Resettable, public std::enable_shared_from_this<Queue> {
 public:
  static constexpr const char* kind_name = "a queue";
  using Elements = std::deque<Tensors>;
  // Called once, and never under the queue's lock.
  using Done = std::function<void(Elements taken, std::optional<Error> error)>;

  Queue(std::string name, QueueSpec spec);
  ~Queue() override;
  const char* kind() const override { return kind_name; }
  void reset() override;
  const QueueSpec& spec() const { return spec_; }

  // Adds elements as room appears. If it is stopped, those that it has added stay.
  void enqueue(Elements elements, const std::stop_token& stop, Done done);
  // Takes `count` elements at once, or none. Once no more can come, `at_least` will do.
  void dequeue(std::int64_t count, std::int64_t at_least, const std::stop_token& stop, Done done);
  // Refuses later enqueues. Those that are waiting go on, unless they are cancelled.
  void close(bool cancel_pending_enqueues);

  // Less the elements that a waiting dequeue has claimed.
  std::int64_t size() const;
  bool is_closed() const;

  // For checkpoints: the state of its shuffling as text, and a matrix with a row of TensorProtos
  // for each element. Nothing if it holds handles.
  Tensors contents() const;
  void set_contents(const Tensor& shuffling, const Tensor& elements);

 private:
  struct Request;
  using Requests = std::list<Request>;

  void submit(Requests& line, Requests request, const std::stop_token& stop);
  void cancel(Requests& line, const Request* request);
  static void finish(Requests finished);

  // The caller of these holds `mutex_`, and then hands `finished` to `finish`.
  void serve(Requests& finished);
  bool serve_enqueue(Request& request);
  bool serve_dequeue(Request& request);
  void cancel_enqueues(Requests& finished);
  std::int64_t claimed() const;

  const std::string name_;
  const QueueSpec spec_;
  mutable std::mutex mutex_;
  Elements elements_;
  Requests enqueues_;
  Requests dequeues_;
  bool is_closed_ = false;
  std::mt19937_64 random_;
};

}  // namespace weft
