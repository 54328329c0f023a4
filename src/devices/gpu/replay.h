#pragma once

#include <list>

#include "devices/gpu/schedule.h"

namespace weft::gpu {

// Issues one schedule's calls: one by one at first, and as a CUDA Graph once the same addresses
// come a second time. A graph holds its addresses, so there is one for each of the recent sets.
// It is used only during a Gpu::Turn.
class Replay {
 public:
  void issue(std::span<const Schedule::Call> calls, const Frame& frame, const Context& context);

 private:
  struct Recording {
    std::vector<CUdeviceptr> bases;
    Owned<CUgraphExec> graph;
  };

  // The most recent first.
  std::list<Recording> recordings_;
  int failed_captures_ = 0;
};

}  // namespace weft::gpu
