#pragma once

#include <filesystem>
#include <memory>
#include <string>

// Declared here so that it is not exported.
namespace weft {
class StepProfiler;
}

#pragma GCC visibility push(default)
namespace weft {

// Where the time of some steps went. Pass it in RunOptions, from any number of threads.
// Copies are handles to the same profile.
class Profile {
 public:
  Profile();

  // By node, the slowest first: time for each step, GFLOP/s, GB/s, and the share of the cores' FMA
  // peak, which this measures. Ops that were fused count towards the first of them.
  std::string table() const;
  // For Perfetto or chrome://tracing. It has the first million events.
  void write_trace(const std::filesystem::path& path) const;

 private:
  friend class StepProfiler;
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace weft
#pragma GCC visibility pop
