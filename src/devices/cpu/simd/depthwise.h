#pragma once

#include "devices/cpu/epilogue.h"

namespace weft::cpu {

// From images of f32, bf16 or u8, and an f32 kernel [height, width, 1, channels], both dense. The
// sums of bytes must be exact as f32.
Kernel compile_depthwise(const Window& window, const Site& site, const EpiloguePlan& epilogue);
// From the output's gradient and the kernel.
Kernel compile_depthwise_input_gradient(const Window& window, const Site& site,
                                        const EpiloguePlan& epilogue);
// From the images and the output's gradient.
Kernel compile_depthwise_kernel_gradient(const Window& window, const Site& site);

}  // namespace weft::cpu
