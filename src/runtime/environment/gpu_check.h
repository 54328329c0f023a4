#pragma once

#include "devices/gpu/gpu_device.h"

namespace weft {

// The GPUs that give the CPU's answers on a short program. The verdict on a kind of GPU, driver and
// NVRTC is kept in the cache, so that only the first use waits for it. It does not throw.
GpuSearch find_sound_gpus();

}  // namespace weft
