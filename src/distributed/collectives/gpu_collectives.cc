#include "distributed/collectives/gpu_collectives.h"

#include <algorithm>

#include "core/text.h"

namespace weft {

bool GpuCollectives::can_take(const Tensor& x) {
  const std::optional<int> gpu = is_refused_ ? std::nullopt : nccl_gpu_of(x);
  int chosen = -1;
  return gpu && (gpu_.compare_exchange_strong(chosen, *gpu) || chosen == *gpu);
}

std::optional<Tensor> GpuCollectives::run(const Collective& collective, const Tensor& x) {
  const Tensor ticket = Tensor::scalar<std::int64_t>(mesh_.ranks().own == 0 ? next_number_++ : 0);
  on_host_.broadcast(ticket, 0, collective.tag);
  const auto number = ticket.item<std::int64_t>();
  std::unique_lock lock(mutex_);
  if (!turn_changed_.wait(lock, mesh_.broken(), [&] { return turn_ == number; }))
    fail(Code::aborted, "the group is broken");

  if (number == 0) connect(collective.tag);
  std::optional<Tensor> result;
  if (communicator_) {
    result = collective.kind == Collective::all_gather ? communicator_->all_gather(x)
             : collective.kind == Collective::broadcast
                 ? communicator_->broadcast(x, collective.root)
                 : communicator_->all_reduce(x);
  }
  ++turn_;
  turn_changed_.notify_all();
  return result;
}

void GpuCollectives::connect(std::uint32_t tag) {
  const Ranks& ranks = mesh_.ranks();
  const Tensor id = ranks.own == 0 ? new_communicator_id() : Tensor(u8, {communicator_id_bytes});
  on_host_.broadcast(id, 0, tag);
  const Tensor refusals(u8, {ranks.size()});
  try {
    communicator_ = make_communicator(id, ranks.own, ranks.size(), gpu_, mesh_.broken());
  } catch (const Error&) {
    refusals.data<std::uint8_t>()[ranks.own] = 1;
  }
  on_host_.all_gather(refusals, tag);
  is_refused_ = std::ranges::count(refusals.data<std::uint8_t>(), 1) > 0;
  if (is_refused_) communicator_.reset();
}

}  // namespace weft
