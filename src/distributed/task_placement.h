#pragma once

#include <mutex>
#include <optional>
#include <unordered_map>

#include "distributed/tasks.h"
#include "graph/ir/node.h"

namespace weft {

// The task of each node of a step, and of its branches and loops.
using TaskPlacement = std::unordered_map<const Node*, int>;

// Chooses tasks for one session's steps. Thread-safe.
class TaskPlacer {
 public:
  TaskPlacer(const Tasks& tasks, std::optional<std::uint64_t> scatter_seed)
      : tasks_(tasks), scatter_seed_(scatter_seed) {}

  // Whatever uses a resource or a list runs where that is. Other nodes run where they ask to, or
  // else with their branch or loop, or else on the default task. Throws if one op needs the
  // resources of two tasks.
  TaskPlacement place(const Function& step);

  // Where the resource that this node names lives, in every step.
  int home_of(const Node& node);

 private:
  class FunctionPlacer;

  const Tasks& tasks_;
  const std::optional<std::uint64_t> scatter_seed_;
  std::mutex mutex_;
  std::unordered_map<std::string, int> homes_;
};

// The functions that a branch or loop runs.
std::vector<FunctionRef> bodies_run_by(const Node& node);

}  // namespace weft
