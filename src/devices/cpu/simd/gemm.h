#pragma once

#include <algorithm>

#include "devices/cpu/epilogue.h"
#include "devices/cpu/strided.h"

namespace weft::cpu {

// C = A B, or C += A B, for a block that suits the caches.
struct GemmBlock {
  int64_t rows, columns, depth;
  // Element (i, k) is at row_offsets[i] + depth_offsets[k]. So A may be transposed, or the windows
  // of an image, and is never copied.
  const void* a;
  const int64_t* row_offsets;
  const int64_t* depth_offsets;
  // Panels of `GemmKernel::panel_columns` adjacent columns.
  const void* b;
  int64_t b_row_stride, b_panel_stride;
  void* c;
  int64_t c_row_stride;
  bool accumulates = false;
  // Its residual has C's stride.
  const Epilogue* epilogue = nullptr;
  // Whether B is packed, and likely far from the core; then each panel fetches the next meanwhile,
  // and the last fetches `next_b`.
  bool prefetches = false;
  const void* next_b = nullptr;
  // If it accumulates, whether it is C -= A B.
  bool subtracts = false;
};

struct GemmKernel {
  void (*multiply)(const GemmBlock& block);
  // Copies a matrix to panels whose rows are `width` apart, and pads the last with zeros.
  void (*pack)(const void* b, Strides strides, int64_t depth, int64_t columns, void* packed,
               int64_t width, int64_t panel_stride);
  // For a matrix of this many columns. Gaps would leave part of the cache unused.
  int64_t packed_width(int64_t columns) const {
    return std::min(round_up(columns, lanes), panel_columns);
  }

  int64_t lanes, panel_columns;
  // It reads the columns of B in whole groups of this many.
  int64_t read_columns;
};

// The rows of C that stay in registers.
inline constexpr int gemm_tile_rows = 6;

// For f32 or f64, on this CPU's widest vectors. Where it `multiplies_pairs`, also for bf16: each
// element of A and B is then two of those, from successive steps of depth, and C is f32.
GemmKernel gemm_kernel(DType dtype);
bool multiplies_pairs();

}  // namespace weft::cpu
