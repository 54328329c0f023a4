#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>

namespace weft::cpu {

// The cores that the process's CPU set and its cgroup's quota allow.
int usable_cores();

// While it lives, this thread treats denormal floats as zero, as TensorFlow does: on many CPUs
// each would cost a hundred cycles.
class FlushDenormals {
 public:
  FlushDenormals();
  FlushDenormals(const FlushDenormals&) = delete;
  ~FlushDenormals();

 private:
  unsigned previous_ = 0;
};

// How many threads a job repays, given about how many nanoseconds it takes on one.
int threads_for(double nanoseconds, int available);

using Share = absl::FunctionRef<void(std::int64_t first, std::int64_t last, int thread)>;

// Gives each thread one run of [0, count). The runs are the same from call to call, so a thread
// tends to read what it wrote. `share` must not throw.
void parallel_for(int threads, std::int64_t count, Share share);

}  // namespace weft::cpu
