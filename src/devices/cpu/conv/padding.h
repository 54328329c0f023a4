#pragma once

#include "devices/cpu/kernel.h"

namespace weft::cpu {

// Puts dense images [batch, positions..., channels] at `corner` of larger ones of zeros. Each of
// the `groups` of their channels may grow too.
Kernel compile_padding(const Dims& corner, int64_t groups, const Site& site);

}  // namespace weft::cpu
