#pragma once

#include <limits>

#include "weft/dtype.h"

namespace weft {

constexpr double greatest_finite(DType dtype) {
  switch (dtype) {
    case f16: return 0x1.ffcp15;
    case bf16: return 0x1.fep127;
    case f32: return std::numeric_limits<float>::max();
    default: return std::numeric_limits<double>::max();
  }
}

}  // namespace weft
