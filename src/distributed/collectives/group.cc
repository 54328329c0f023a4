#include "weft/group.h"

#include <algorithm>

#include "core/dtypes.h"
#include "core/text.h"
#include "devices/gpu/gpu_device.h"
#include "distributed/collectives/collective_ops.h"
#include "distributed/hosts.h"
#include "weft/weights.h"

namespace weft {

Group::Group(GroupOptions options)
    : membership_(std::make_shared<Membership>(std::move(options))) {}

int Group::rank() const { return membership_->ranks().own; }
int Group::size() const { return membership_->ranks().size(); }
bool Group::uses_gloo() const { return membership_->uses_gloo(); }
void Group::rejoin() { membership_->rejoin(); }

std::string Group::device() const {
  const std::vector<GpuSearch::Gpu> gpus = find_gpus().usable;
  if (gpus.empty()) return {};
  const std::span tasks = membership_->ranks().tasks;
  const auto local_rank = std::ranges::count_if(tasks.first(rank()), [&](const Tasks::Task& task) {
    return host_of(task.address) == host_of(tasks[rank()].address);
  });
  return cat("/device:GPU:", gpus[local_rank % gpus.size()].ordinal);
}

Value Group::all_reduce(const Value& x, Location where) const {
  return add_collective(membership_, Collective::all_reduce, x, 0, where);
}

Value Group::all_gather(const Value& x, Location where) const {
  return add_collective(membership_, Collective::all_gather, x, 0, where);
}

Value Group::broadcast(const Value& x, int root, Location where) const {
  return add_collective(membership_, Collective::broadcast, x, root, where);
}

Tensor Group::broadcast(const Tensor& x) const {
  require(is_bytes(x.dtype()), "cannot broadcast ", x.dtype());
  return membership_->run({Collective::broadcast}, x);
}

void Group::broadcast_variables(Session session) const {
  for (const auto& [name, value] : get_variables(session)) {
    if (is_bytes(value.dtype())) set_variable(session, name, broadcast(value));
  }
}

}  // namespace weft
