#pragma once

#include "program/ir/device.h"

namespace weft {

// `threads` is the most that one launch uses. 0 means every core that the process may use.
std::unique_ptr<Device> make_cpu_device(int threads);

// What that many threads can do in f32 with multiply-adds alone. It takes about 50 ms to measure.
double cpu_peak_gflops(int threads);

}  // namespace weft
