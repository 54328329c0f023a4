#pragma once

#include "import/onnx/call.h"

namespace weft::onnx {

// A DequantizeLinear of a constant matrix by blocks, as all the rows of a quantised one, into which
// products can be folded. Empty for any other.
Value dequantized_matrix(const Call& op);

}  // namespace weft::onnx
