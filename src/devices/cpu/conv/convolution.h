#pragma once

#include <optional>

#include "devices/cpu/conv/geometry.h"

namespace weft::cpu {

// A Conv's three tensors by their part in the forward convolution, whichever of them it gives.
struct Convolution {
  Convolution(const Conv& conv, const Site& site);

  Conv::Gives gives;
  Window window;
  View input, kernel, output;
  Address input_at, kernel_at, output_at;
  Geometry geometry;
  int64_t groups;
  int threads;
};

// Empty where oneDNN has no primitive for it.
std::optional<Kernel> compile_with_onednn(const Convolution& convolution);
// Plain loops, for any dtype.
Kernel compile_directly(const Convolution& convolution);

}  // namespace weft::cpu
