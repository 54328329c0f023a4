#pragma once

#include "devices/cpu/epilogue.h"

namespace weft::cpu {

// From f32 images and a kernel [height, width, 1, channels], both dense.
Kernel compile_depthwise(const Window& window, const Site& site, const EpiloguePlan& epilogue);

}  // namespace weft::cpu
