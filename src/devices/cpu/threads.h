#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>

namespace weft::cpu {

// The cores that the process's CPU set and its cgroup's quota allow.
int usable_cores();

// How many threads a job repays, given about how many nanoseconds it takes on one.
int threads_for(double nanoseconds, int available);

using Share = absl::FunctionRef<void(std::int64_t first, std::int64_t last, int thread)>;

// How many pieces each thread's run of such a job can be cut into at little cost.
int pieces_for(double nanoseconds, int threads);

// Gives each thread one run of [0, count). The runs are the same from call to call, so a thread
// tends to read what it wrote. With several `pieces` to a run, a thread that has finished takes the
// last pieces of those that lag, as on a slower or a shared core. `share` must not throw.
void parallel_for(int threads, std::int64_t count, Share share, std::int64_t pieces = 1);

}  // namespace weft::cpu
