#pragma once

#include "program/ir/prim.h"

namespace weft::math {

// Of f32 or f64. Both give NaN outside their domains.
Prim inverse_erf(Prim x);
// The inverse of the standard normal distribution function.
Prim normal_quantile(Prim p);

}  // namespace weft::math
