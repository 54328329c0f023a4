#pragma once

#include <string_view>

namespace weft::gpu {

// The CUDA source of the types and functions that kernels share. It includes no header, so that
// NVRTC needs no toolkit beside it.
std::string_view prelude();
// What follows it, in this order.
std::string_view tile_prelude();
std::string_view attention_prelude();

}  // namespace weft::gpu
