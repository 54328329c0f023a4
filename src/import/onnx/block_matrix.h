#pragma once

// Between ONNX's matrices that have a scale for each block of a row, and those of weft/quantized.h.

#include <optional>

#include "graph/ir/node.h"
#include "weft/quantized.h"

namespace weft::onnx {

// weight = (code - zero of its block) * scale of its block
struct BlockMatrix {
  // Of u8 or i8, floats, and either. `zeros` may be empty.
  Value codes, scales, zeros;
  // A row has `width` codes, of which the first `inputs` count.
  std::int64_t outputs, inputs, width, block;
  std::int64_t bits;
  // Whether a byte has several codes, the first in its low bits. Zeros of u8 are then the same, and
  // the middle code if there are none.
  bool is_packed = false;
  // Whether the tensors have a column for each output, and not a row.
  bool is_transposed = false;
};

// Nothing unless its parts are constants that fit. Those give their memory back.
std::optional<QuantizedValue> as_quantized(const BlockMatrix& matrix);

// Whether they are the constant 0, 1, ... up to `count`.
bool are_all_rows(Output indices, std::int64_t count);

// u8 [outputs, width * bits / 8], with `bias` added to each code.
Tensor codes_by_rows(const QuantizedMatrix& matrix, std::int64_t width, int bits, int bias);
// [outputs, groups].
Tensor scales_by_rows(const QuantizedMatrix& matrix);

}  // namespace weft::onnx
