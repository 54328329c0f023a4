#pragma once

// CUDA's threads on the host, for kernels that were compiled with `host_prelude`.

#include <cstdint>
#include <string_view>

namespace weft::testing {

// Stands in for CUDA's keywords and built-in functions. A library that is compiled with it exports
// `grid_state`, a pointer for `grid_state()`.
std::string_view host_prelude();
void* grid_state();

// Calls `entry(parameter)` for each thread, with blocks and threads in a different order each time,
// so that races show. Threads can wait for each other only if `cooperates`, which is slower.
void run_grid(void (*entry)(const void*), const void* parameter, unsigned blocks, unsigned threads,
              bool cooperates);

}  // namespace weft::testing
