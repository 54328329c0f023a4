#pragma once

#include <map>

#include "distributed/task_placement.h"
#include "graph/op/registry.h"

namespace weft {

// What one task runs of a step.
struct TaskGraph {
  std::shared_ptr<Function> function = std::make_shared<Function>();
  // For each of its parameters and results, the step's.
  std::vector<int> feeds;
  std::vector<int> fetches;
};

// Cuts a step into a graph for each task that has a part in it, with a _Send and a _Recv wherever
// edges cross. A value goes to a task once, and values that are ready together travel together.
//
// A branch or loop whose body reaches beyond its leader gets a follower on each of those tasks: a
// copy without inputs or outputs, which the leader tells when to start and which way to go.
std::map<int, TaskGraph> partition_by_task(const Function& step, const TaskPlacement& placement,
                                           const Registry& registry);

}  // namespace weft
