#pragma once

// Wide values that bytes stand for. Products, pooling and gathers read the bytes in their place,
// however a model spelt the widening, and the wide values may then never be computed.

#include <optional>

#include "program/ir/prim.h"

namespace weft {

// Each element is (code - zero) * scale. All three have the same shape.
struct Coded {
  // Both u8, or both i8.
  Prim codes, zero;
  // Empty for a scale of one.
  Prim scale;
};

constexpr bool is_code(DType dtype) { return dtype == u8 || dtype == i8; }

// Nothing unless `x` is known to be such a value, and the device takes narrow operands.
std::optional<Coded> as_coded(Prim x);
Prim decoded(const Coded& x, DType dtype);

// As the functions of prim.h, with exact sums of bytes. Empty if the operands do not allow that.
Prim coded_matmul(Prim a, Prim b);
Prim coded_conv(Prim x, Prim kernel, const Window& window);
Prim coded_max_pool(Prim x, const Window& window);
Prim coded_gather(Prim x, Prim indices, int axis);

}  // namespace weft
