#pragma once

#include "program/device.h"

namespace weft {

// `threads` is the most that one launch uses. 0 means every core that the process may use.
std::unique_ptr<Device> make_cpu_device(int threads);

}  // namespace weft
