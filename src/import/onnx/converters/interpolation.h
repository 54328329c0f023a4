#pragma once

#include "import/onnx/arrays.h"

namespace weft::onnx {

// The weight of a pixel at that distance from the point that is wanted.
inline Value linear_weight(const Value& distance) { return maximum(1 - abs(distance), 0); }

// The same by Keys's cubic kernel, whose slope at 1 is `a`.
inline Value cubic_weight(const Value& distance, double a) {
  const Value t = abs(distance);
  return where(t <= 1, ((a + 2) * t - (a + 3)) * t * t + 1,
               where(t < 2, a * (((t - 5) * t + 8) * t - 4), 0));
}

}  // namespace weft::onnx
