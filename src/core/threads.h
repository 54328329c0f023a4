#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>

#include "weft/cores.h"

namespace weft {

// How many threads a job repays, given about how many nanoseconds it takes on one.
int threads_for(double nanoseconds, int available);

using Share = absl::FunctionRef<void(std::int64_t first, std::int64_t last, int thread)>;

// How many pieces each thread's run of such a job can be cut into at little cost.
int pieces_for(double nanoseconds, int threads);

// Cuts [0, count) into a run for each of `threads`, and each run into `pieces`. The caller starts
// on the first run, and helpers from the process's pool on the others, so a thread tends to read
// what it wrote. Whoever has finished takes what nobody has begun, so a helper that is late delays
// nothing.
//
// No two calls of `share` at once have the same `thread`. It must not throw. Once the caller's step
// is interrupted, pieces may be left out.
void parallel_for(int threads, std::int64_t count, Share share, std::int64_t pieces = 1);

// As that, for work outside a launch, which may throw: the earliest range's error is thrown here.
// Denormals count as zero in it, as they always do on helpers.
void share_out(int available, double nanoseconds, std::int64_t count,
               absl::FunctionRef<void(std::int64_t first, std::int64_t last)> work);

// While it lives, this thread counts as one that computes. Those share the helpers equally.
class Computing {
 public:
  Computing();
  Computing(const Computing&) = delete;
  ~Computing();
};

}  // namespace weft
