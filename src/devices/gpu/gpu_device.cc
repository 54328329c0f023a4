#include "devices/gpu/gpu_device.h"

namespace weft {

GpuSearch find_gpus() { return {.problems = {"this weft has no GPU device"}}; }

}  // namespace weft
