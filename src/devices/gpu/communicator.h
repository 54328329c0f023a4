#pragma once

// Collectives between GPUs, on NCCL. A build without its header has devices/no_nccl behind this.

#include <memory>
#include <optional>
#include <stop_token>

#include "weft/tensor.h"

namespace weft {

// One rank's end. All ranks make the same calls in the same order, one at a time, with tensors on
// their own GPUs. Each waits for its result, which is on that GPU too.
class Communicator {
 public:
  virtual ~Communicator() = default;
  // Of f32, f64, i32 or i64.
  virtual Tensor all_reduce(const Tensor& x) = 0;
  virtual Tensor all_gather(const Tensor& x) = 0;
  virtual Tensor broadcast(const Tensor& x, int root) = 0;
};

// The GPU that holds the tensor, if one does and NCCL can be loaded.
std::optional<int> nccl_gpu_of(const Tensor& tensor);

inline constexpr std::int64_t communicator_id_bytes = 128;
// One rank makes it, and gives it to the others.
Tensor new_communicator_id();

// Waits for all ranks. Throws if NCCL refuses them, as it does when two share a GPU. Once `broken`
// is asked to stop, this and the communicator's calls throw ABORTED.
std::unique_ptr<Communicator> make_communicator(const Tensor& id, int rank, int ranks, int gpu,
                                                std::stop_token broken);

}  // namespace weft
