// The GPU's interface in a build without CUDA.

#include "devices/gpu/gpu_device.h"

#include "core/text.h"

namespace weft {
namespace {

constexpr const char* reason = "this weft was built without the CUDA toolkit";

}  // namespace

GpuSearch find_gpus() { return {.problems = {reason}}; }

std::unique_ptr<Device> make_gpu_device(int, GpuOptions) { fail(Code::unavailable, reason); }

Tensor wrap_gpu_memory(GpuPointer, DType, const Shape&, std::shared_ptr<void>) {
  fail(Code::unavailable, reason);
}

std::optional<GpuPointer> gpu_pointer(const Tensor&) { return std::nullopt; }

}  // namespace weft
