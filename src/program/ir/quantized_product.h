#pragma once

#include <cstdint>

namespace weft {

// f32 [rows, groups * group length] by the transpose of a matrix as weft/quantized.h lays it out,
// giving f32 [rows, outputs]. All its operands are dense.
struct QuantizedProduct {
  // The offsets, and then the levels, follow if it has them.
  enum Operand : std::uint8_t { inputs, codes, scales, first_optional };
  static constexpr std::int64_t tile = 16, max_group = 16384;

  int bits = 8;
  bool has_offsets = false, has_levels = false;
  // Whether each group of the inputs is first rounded to whole 127ths of its largest magnitude.
  bool rounds_inputs = true;
};

}  // namespace weft
