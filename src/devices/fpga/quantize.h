#pragma once

#include "devices/fpga/accelerator.h"

namespace weft::fpga {

// Runs a layer of floats on each of some images. Each image and the kernel get the power of two
// that fills 16 bits, and the results one at which they cannot saturate. Throws if a number is not
// finite.
std::vector<float> run_in_fixed_point(Accelerator& accelerator, const LayerShape& shape,
                                      std::span<const float> images, std::span<const float> kernel,
                                      std::span<const float> biases);

}  // namespace weft::fpga
