#pragma once

#include <algorithm>

#include "devices/cpu/epilogue.h"
#include "devices/cpu/strided.h"

namespace weft::cpu {

// C = A B, or C += A B, for a block that suits the caches. A step of depth takes one float, two
// bf16 or four bytes: a `group` of elements that lie side by side, and in B make up one word.
struct GemmBlock {
  int64_t rows, columns, depth;
  // Element (i, k) is at row_offsets[i] + depth_offsets[k]. So A may be transposed, or the windows
  // of an image, and is never copied.
  const void* a;
  const int64_t* row_offsets;
  const int64_t* depth_offsets;
  // Panels of `GemmKernel::panel_columns` adjacent columns. The strides count words.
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
  // Where the sums are that it adds to, which must be in C unless the epilogue has casts.
  const void* earlier = nullptr;
  int64_t earlier_row_stride = 0;
};

struct GemmKernel {
  void (*multiply)(const GemmBlock& block);
  // Copies a matrix of `depth` rows to panels whose steps are `width` words apart. It pads the last
  // panel, and the last step, with zeros.
  void (*pack)(const void* b, Strides strides, int64_t depth, int64_t columns, void* packed,
               int64_t width, int64_t panel_stride);
  // For a matrix of this many columns. Gaps would leave part of the cache unused.
  int64_t packed_width(int64_t columns) const {
    return std::min(round_up(columns, lanes), panel_columns);
  }

  int64_t lanes, panel_columns;
  // It reads the columns of B in whole groups of this many.
  int64_t read_columns;
  int64_t group;
  // Of A, which may be wider than B.
  DType first;
};

// The rows of C that stay in registers.
inline constexpr int gemm_tile_rows = 6;

// For a B of f32, f64, bf16 or i8, with this CPU's best instructions. The sums of the last two are
// f32 and i32.
GemmKernel gemm_kernel(DType second);

}  // namespace weft::cpu
