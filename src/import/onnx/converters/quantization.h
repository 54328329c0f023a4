#pragma once

#include "import/onnx/call.h"

namespace weft::onnx {

// Constant zeros that are all alike, as a scalar, which a product can tell is 0. Otherwise `zero`.
Value compact_zero(const Value& zero);

// `zero` may be empty in these. It and `scale` broadcast to `x`.
Value centered(const Value& x, const Value& zero, DType dtype);
Value dequantized(const Value& x, const Value& scale, const Value& zero);
Value quantized(const Value& x, const Value& scale, const Value& zero, const ElementType& type,
                bool saturates = true);

// `x` with one entry for each `block` along an axis, as one with `size` entries there.
Value spread_over_blocks(const Value& x, int64_t axis, const Size& block, const Size& size);

// The inputs from `first` on are a quantised tensor, its scale and its zero.
inline Value dequantized_input(const Call& op, int first) {
  return dequantized(op.in(first), op.in(first + 1), op.optional(first + 2));
}

// The u8s of `x`, their scale and their zero, for a range that holds all of it and 0.
Values quantized_to_fit(const Value& x);

}  // namespace weft::onnx
