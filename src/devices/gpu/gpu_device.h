#pragma once

// All that the rest of weft sees of GPUs. A build without CUDA has devices/no_gpu behind it.

#include <memory>
#include <string>
#include <vector>

#include "program/device.h"

namespace weft {

struct GpuSearch {
  struct Gpu {
    // The driver's number for it.
    int ordinal;
    std::string description;
  };
  std::vector<Gpu> usable;
  // Why there is none, or why some are left out.
  std::vector<std::string> problems;
};

// Loads the driver and NVIDIA's libraries the first time. It does not throw.
GpuSearch find_gpus();

}  // namespace weft
