#pragma once

#include "program/ir/device.h"

namespace weft {

// `threads` is the most that one launch uses. 0 means every core that the process may use.
// `precision` is what the operands of f32 products are rounded to.
std::unique_ptr<Device> make_cpu_device(int threads, DType precision = f32);

// What that many threads can do in f32 with multiply-adds alone. It takes about 50 ms to measure.
double cpu_peak_gflops(int threads);

}  // namespace weft
