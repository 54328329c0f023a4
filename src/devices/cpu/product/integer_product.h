#pragma once

#include "devices/cpu/kernel.h"

namespace weft::cpu {

// A Matmul of i64s. Where no sum can be too large for a double, the GEMM computes it.
Kernel compile_integer_product(const Site& site);

}  // namespace weft::cpu
