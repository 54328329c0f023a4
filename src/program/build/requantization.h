#pragma once

#include "program/ir/prim.h"

namespace weft {

// The cast to bytes of an `x` that was scaled, shifted, clamped and rounded from the sums of a
// product of bytes, with one step of each kind, as a product's epilogue has. Empty for any other.
Prim requantized(Prim x, DType dtype);

}  // namespace weft
