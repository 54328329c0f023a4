#pragma once

// How a product is shared among blocks and warps. It follows from the sizes alone, so that every
// run adds in the same order.

#include "devices/gpu/codegen/launch.h"

namespace weft::gpu {

struct ProductSizes {
  int64_t batches, rows, columns, depth;
  // Of a sum.
  int64_t element_bytes;
  // A power of two: a tile takes its columns from this many slices.
  int64_t slices = 1;
  bool may_use_tensor_cores = false;
};

struct Tiling {
  int64_t rows, columns, warp_rows, warp_columns;
  // How much of the depth a block holds at once.
  int64_t stage;
  // The depth is cut into parts of `span`, which different blocks take.
  int64_t parts, span;
  bool uses_tensor_cores;
  // Whether its blocks take long enough for an uneven spread to matter.
  bool is_long;
};

Tiling choose_tiling(const ProductSizes& sizes, const Target& target);

}  // namespace weft::gpu
