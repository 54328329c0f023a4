#pragma once

#include "devices/cpu/kernel.h"

namespace weft::cpu {

// Puts dense f32 images [batch, height, width, channels] at (top, left) of larger ones of zeros.
Kernel compile_padding(int64_t top, int64_t left, const Site& site);

}  // namespace weft::cpu
