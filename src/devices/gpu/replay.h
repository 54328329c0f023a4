#pragma once

#include <list>

#include "devices/gpu/schedule.h"
#include "devices/gpu/stream.h"

namespace weft::gpu {

// Issues one schedule's calls: one by one at first, and as a CUDA Graph once the same addresses
// come a second time. A graph holds its addresses, so there is one for each of the recent sets.
// It is used only during a Gpu::Turn.
class Replay {
 public:
  void issue(const Schedule& schedule, const Frame& frame, const Context& context);

 private:
  struct Recording {
    std::vector<CUdeviceptr> bases;
    Owned<CUgraphExec> graph;
  };

  // Null if the launch must go call by call.
  CUgraphExec graph_for(const Schedule& schedule, const Frame& frame, const Context& context);

  // The most recent first.
  std::list<Recording> recordings_;
  // After a failure to build a graph, some launches go by first, twice as many each time.
  int64_t launches_to_wait_ = 0, next_wait_ = 1;
};

}  // namespace weft::gpu
