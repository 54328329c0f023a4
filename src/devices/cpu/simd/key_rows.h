#pragma once

// The loops of attention that read keys or values where they are stored, in f32 or in 16 bits.

#include <cstdint>

#include "weft/dtype.h"

namespace weft::cpu {

struct KeyRows {
  static constexpr std::int64_t min_width = 16;

  const std::byte* start;
  // The elements of a row are adjacent.
  std::int64_t count, width, stride;
};

struct KeyLoops {
  // Each row's product with the query. The scores have room for a vector after their end.
  void (*score)(KeyRows keys, const float* query, float scale, float* scores);
  // Adds the weighted sum of the rows to `sums`.
  void (*mix)(KeyRows values, const float* weights, float* sums);
  void (*widen)(KeyRows rows, float* dense);
};

const KeyLoops& key_loops(DType dtype);

}  // namespace weft::cpu
