#pragma once

#include <string_view>

namespace weft::gpu {

// The CUDA source of the types and functions that kernels share. It includes no header, so that
// NVRTC needs no toolkit beside it.
std::string_view prelude();

}  // namespace weft::gpu
