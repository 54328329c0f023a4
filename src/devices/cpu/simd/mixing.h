#pragma once

#include "devices/cpu/map/row_mix.h"

namespace weft::cpu {

Kernel compile_row_mix(const RowMix& mix, const Site& site);

// As the updates of a Scatter that adds, whose base and indices are the site's first operands.
Kernel compile_scattered_row_mix(const RowMix& mix, const Scatter& scatter, const Site& site);

}  // namespace weft::cpu
