#pragma once

#include "devices/cpu/kernel.h"

namespace weft::cpu {

// Adds dense floats [batch, positions..., taps and channels] up where those windows lie in images.
Kernel compile_folding(const Window& window, const Site& site);

}  // namespace weft::cpu
