#pragma once

#include <list>

#include "runtime/execute/direct_step.h"

namespace weft {

// A way to run a step in this process.
struct LocalPlan {
  LocalPlan(FunctionRef function, Environment& environment)
      : plan(std::move(function), environment), direct(DirectStep::of(plan, environment)) {}

  const Plan plan;
  const std::optional<DirectStep> direct;
};

// A step's plans for feeds of different sizes, which are best computed on different devices, or
// with more or less recomputation. Thread-safe.
class SizedPlans {
 public:
  SizedPlans(FunctionRef unplaced, Environment& environment)
      : unplaced_(std::move(unplaced)), environment_(environment) {}

  // With no feeds, for the sizes that the placer guesses.
  const LocalPlan& plan_for(std::span<const Tensor> feeds);

 private:
  const FunctionRef unplaced_;
  Environment& environment_;
  std::mutex mutex_;
  // One for each placement.
  std::list<LocalPlan> plans_;
  // By each feed's number of elements, to within a factor of the root of two.
  std::map<Dims, const LocalPlan*> by_size_;
};

}  // namespace weft
