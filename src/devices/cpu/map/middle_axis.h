#pragma once

#include <optional>

#include "devices/cpu/kernel.h"

namespace weft::cpu {

// For a map that only reduces the middle axis of [outer, size, inner], where inner is short: it
// reads the memory in order, and keeps its totals in registers.
std::optional<Kernel> compile_middle_axis(const Map& map, const Site& site);

}  // namespace weft::cpu
