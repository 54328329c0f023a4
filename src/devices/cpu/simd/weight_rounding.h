#pragma once

// Chooses the scales and codes of a tile of a quantised matrix, with one of its rows in each lane.

#include <cstdint>

namespace weft::cpu {

struct TileRounding {
  int bits;
  std::int64_t groups, group;
  // Whether the scales must be numbers that f16 holds.
  bool has_half_scales;
  // [inputs, 16], padded to whole groups.
  float* weights;
  // Null, or [inputs]: what each input's weights are first multiplied by, in place.
  const float* factors;
  // [inputs]: what each input's squared error is weighted by, in (0, 1].
  const float* importance;
  // The results: [groups, words, 16] as weft/quantized.h has them, and [groups, 16].
  std::int32_t* codes;
  float* scales;
  // [16]: each row's largest magnitude, or NaN if a weight is not finite.
  float* largest;
};

void round_tile(const TileRounding& tile);

}  // namespace weft::cpu
