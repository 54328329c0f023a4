#include "runtime/session/sized_plans.h"

#include <algorithm>
#include <cmath>

#include "runtime/plan/pipeline.h"

namespace weft {

const LocalPlan& SizedPlans::plan_for(std::span<const Tensor> feeds) {
  constexpr std::size_t max_sizes = 4096, max_plans = 16;
  thread_local Dims sizes;
  sizes.clear();
  for (const Tensor& feed : feeds)
    sizes.push_back(int64_t(2 * std::log2(double(feed.count()) + 1)));
  const std::lock_guard lock(mutex_);
  if (const auto found = by_size_.find(sizes); found != by_size_.end()) return *found->second;
  if (by_size_.size() == max_sizes || plans_.size() == max_plans) return plans_.front();

  // Folding a custom op may run other steps on this thread.
  const Dims key = sizes;
  std::vector<Shape> shapes;
  for (const Tensor& feed : feeds) shapes.push_back(feed.shape());
  const FunctionRef placed = make_step_graph(whole(*unplaced_), environment_, shapes);
  const auto same = std::ranges::find_if(plans_, [&](const LocalPlan& known) {
    return std::ranges::equal(
        known.plan.function->nodes, placed->nodes,
        [](const Node& a, const Node& b) { return a.device == b.device && a.name == b.name; });
  });
  const LocalPlan& plan = same != plans_.end() ? *same : plans_.emplace_back(placed, environment_);
  return *(by_size_[key] = &plan);
}

}  // namespace weft
