#pragma once

#include <optional>

#include "devices/cpu/kernel.h"

namespace weft::cpu {

// A map of one element, such as a loop's counter, needs no tiles. Empty for any other map.
std::optional<Kernel> compile_single(const Map& map, const Site& site);

}  // namespace weft::cpu
