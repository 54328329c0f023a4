#include "devices/gpu/gpu_device.h"

namespace weft {

GpuSearch find_gpus() { return {.problems = {"this weft was built without the CUDA toolkit"}}; }

}  // namespace weft
