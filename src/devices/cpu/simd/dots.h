#pragma once

#include "devices/cpu/kernel.h"

namespace weft::cpu {

// Whether a Matmul is best taken as dot products: both operands run along their depth, and one has
// so few lines that packing the other would cost more than the product.
bool suits_dots(const View& a, const View& b);

Kernel compile_dots(const Site& site);

}  // namespace weft::cpu
