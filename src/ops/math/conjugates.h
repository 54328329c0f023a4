#pragma once

// What ops that take complex numbers as well as real ones need. For real ones, none of it adds a
// node.

#include "program/build/complex.h"
#include "weft/ops/complex.h"
#include "weft/ops/math.h"

namespace weft {

// For the gradient of a result that is real, and yet has a complex dtype.
inline Value without_imaginary_part(const Value& z) { return cast(real_part(z), z.dtype()); }

}  // namespace weft
