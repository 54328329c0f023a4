#pragma once

#include "graph/ir/node.h"
#include "program/ir/trace.h"
#include "weft/profile.h"

namespace weft {

// An event as it passes from a task's profile to its client's. Times count from the step's start.
struct TimedWork {
  std::string node;
  std::string device;
  Work work;
  std::chrono::nanoseconds start;
  std::chrono::nanoseconds duration;
};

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
  // For what a task did for this step.
  void add(const TimedWork& work);

  // Of a profile that was made as its only step started.
  static std::vector<TimedWork> events_of(const Profile& profile);

 private:
  void record(const std::string& node, const std::string& device, const TraceEvent& event);

  Profile::State& state_;
  std::vector<TraceEvent> events_;
  std::vector<TraceEvent>* outer_trace_;
  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::chrono::steady_clock::time_point unit_start_;
};

}  // namespace weft
