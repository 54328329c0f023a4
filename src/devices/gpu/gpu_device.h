#pragma once

// All that the rest of weft sees of GPUs. A build without CUDA has devices/no_gpu behind it.

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "devices/gpu/target.h"
#include "program/ir/device.h"

namespace weft {

struct GpuSearch {
  struct Gpu {
    // The driver's number for it.
    int ordinal;
    std::string description;
  };
  std::vector<Gpu> usable;
  // The versions of the driver and NVRTC.
  std::string software;
  // Why there is none, or why some are left out.
  std::vector<std::string> problems;
};

// Loads the driver and NVRTC the first time. It does not throw.
GpuSearch find_gpus();

struct GpuOptions {
  // 0 for none.
  std::size_t memory_limit = 0;
  bool allow_tf32 = false;
  bool allow_bf16 = false;
  // For the host's side of large copies. 0 is for all the cores.
  int threads = 1;
  // For tests: what to take the GPU for, whatever it and the options above say.
  std::optional<gpu::Target> target;
};

// Takes nothing from the GPU until it is first used, and returns its memory as it is destroyed.
std::unique_ptr<Device> make_gpu_device(int ordinal, GpuOptions options);

struct GpuPointer {
  int ordinal;
  void* address;
};

// Someone else's dense memory, in which all work has finished. `owner` keeps it alive.
Tensor wrap_gpu_memory(GpuPointer memory, DType dtype, const Shape& shape,
                       std::shared_ptr<void> owner);
// Where a tensor's elements are, once they have been written, unless they are on no GPU.
std::optional<GpuPointer> gpu_pointer(const Tensor& tensor);

}  // namespace weft
