#pragma once

// The helper threads of the process. They start as they are first needed, and anew after a fork.

#include <absl/functional/function_ref.h>

namespace weft {

// Calls `work(0)`, and offers `work(1)` to `work(threads - 1)` to helpers that are free. Offers
// that nobody has taken up by then are withdrawn, and it waits for the rest.
void work_with_helpers(int threads, absl::FunctionRef<void(int thread)> work);

}  // namespace weft
