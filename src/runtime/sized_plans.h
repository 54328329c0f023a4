#pragma once

#include <list>

#include "runtime/plan.h"

namespace weft {

// A step's plans for feeds of different sizes, which are best computed on different devices.
// Thread-safe.
class SizedPlans {
 public:
  SizedPlans(FunctionRef unplaced, Environment& environment)
      : unplaced_(std::move(unplaced)), environment_(environment) {}

  // With no feeds, for the sizes that the placer guesses.
  const Plan& plan_for(std::span<const Tensor> feeds);

 private:
  const FunctionRef unplaced_;
  Environment& environment_;
  std::mutex mutex_;
  // One for each placement.
  std::list<Plan> plans_;
  // By each feed's number of elements, to within a factor of the root of two.
  std::map<Dims, const Plan*> by_size_;
};

}  // namespace weft
