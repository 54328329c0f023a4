#pragma once

#include "graph/node.h"
#include "program/trace.h"
#include "weft/profile.h"

namespace weft {

// Records one step, on the thread that runs it.
class StepProfiler {
 public:
  StepProfiler(const Profile& profile, int threads);
  StepProfiler(const StepProfiler&) = delete;
  ~StepProfiler();

  // Around each unit. Instructions belong to `nodes` by their origins, and any other time to
  // `unit`.
  void start_unit();
  void finish_unit(const Node& unit, std::span<const Node* const> nodes);

 private:
  void record(const Node& node, const TraceEvent& event);

  Profile::State& state_;
  std::vector<TraceEvent> events_;
  std::vector<TraceEvent>* outer_trace_;
  std::chrono::steady_clock::time_point unit_start_;
};

}  // namespace weft
