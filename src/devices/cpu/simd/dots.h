#pragma once

#include "devices/cpu/kernel.h"

namespace weft::cpu {

inline constexpr int64_t min_dot_depth = 16;

// The products of one line with `count` others, which are `stride` apart.
using DotLoop = void (*)(const void* one, const void* others, int64_t count, int64_t stride,
                         int64_t depth, void* out, int64_t out_stride);
DotLoop dot_loop(DType dtype);

// Whether a Matmul is best taken as dot products: both operands run along their depth, and one has
// so few lines that packing the other would cost more than the product.
bool suits_dots(const View& a, const View& b);

Kernel compile_dots(const Site& site);

}  // namespace weft::cpu
