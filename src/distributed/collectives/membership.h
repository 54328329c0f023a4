#pragma once

#include "distributed/collectives/algorithms.h"
#include "distributed/job_threads.h"
#include "weft/cluster.h"
#include "weft/group.h"

namespace weft {

struct Collective {
  // `reduce` leaves the sum on the root, and zeros elsewhere.
  enum Kind { all_reduce, all_gather, broadcast, reduce };

  Kind kind;
  int root = 0;
  // Collectives meet by this, so they may start in any order.
  std::uint32_t tag = 0;
};

// A process's part in a group. Thread-safe.
class Membership {
 public:
  explicit Membership(GroupOptions options);
  ~Membership();

  const GroupOptions& options() const { return options_; }
  const Ranks& ranks() const { return ranks_; }
  bool uses_gloo() const;
  void rejoin();

  // Waits for the result. If `stop` ends the wait, the group is broken.
  Tensor run(const Collective& collective, Tensor x, const std::stop_token& stop = {});
  JobThreads& threads() { return threads_; }

 private:
  struct Generation;
  std::shared_ptr<Generation> current() const;

  const GroupOptions options_;
  Ranks ranks_;
  Route offered_ = Route::tasks;
  std::optional<Server> server_;
  mutable std::mutex mutex_;
  std::shared_ptr<Generation> generation_;
  JobThreads threads_;
};

}  // namespace weft
