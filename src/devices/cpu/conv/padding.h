#pragma once

#include "devices/cpu/kernel.h"

namespace weft::cpu {

// Puts dense images [batch, positions..., channels] at `corner` of larger ones of zeros.
Kernel compile_padding(const Dims& corner, const Site& site);

}  // namespace weft::cpu
