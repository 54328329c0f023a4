#pragma once

#include <atomic>
#include <condition_variable>

#include "devices/gpu/communicator.h"
#include "distributed/collectives/algorithms.h"
#include "distributed/collectives/membership.h"

namespace weft {

// The collectives of one generation that stay on the ranks' GPUs. NCCL needs them in one order on
// every rank, so the first rank numbers each, once all have come to it. Thread-safe.
class GpuCollectives {
 public:
  GpuCollectives(Mesh& mesh, Algorithms& on_host) : mesh_(mesh), on_host_(on_host) {}

  // Whether this rank could run one on `x`. It keeps to the first GPU that it is asked about.
  bool can_take(const Tensor& x);
  // Once every rank has said that it can. Nothing, on all ranks, if NCCL refuses their GPUs.
  // A `reduce` leaves the sum on every rank.
  std::optional<Tensor> run(const Collective& collective, const Tensor& x);

 private:
  void connect(std::uint32_t tag);

  Mesh& mesh_;
  Algorithms& on_host_;
  std::atomic<int> gpu_ = -1;
  std::atomic<bool> is_refused_ = false;
  std::atomic<std::int64_t> next_number_ = 0;

  std::mutex mutex_;
  std::condition_variable_any turn_changed_;
  std::int64_t turn_ = 0;
  std::unique_ptr<Communicator> communicator_;
};

}  // namespace weft
