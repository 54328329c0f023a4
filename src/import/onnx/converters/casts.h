#pragma once

#include "import/onnx/call.h"

namespace weft::onnx {

// `x` as the nearest value of a narrow float type. Beyond its range, that is the greatest one if
// `saturates`, or else its infinity or NaN.
Value rounded_to(const ElementType& type, const Value& x, bool saturates);

}  // namespace weft::onnx
