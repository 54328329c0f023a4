#pragma once

#include "weft/dtype.h"

namespace weft {

// Whether numbers of this type have gradients.
constexpr bool is_differentiable(DType dtype) { return is_float(dtype) || is_complex(dtype); }

}  // namespace weft
