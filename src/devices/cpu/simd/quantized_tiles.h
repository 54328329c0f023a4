#pragma once

// The inner loops of products by quantised matrices.

#include "devices/cpu/epilogue.h"

namespace weft::cpu {

// What follows the signed bytes of each group of a rounded row.
struct GroupSummary {
  float scale;
  // Where a sum starts, to make up for the number that stands for a level of zero.
  int32_t start;
  // Of the group's values, by which an offset is multiplied.
  float sum;
};

// Rounded rows lie in tiles, within which the records of each group are together.
struct RoundedLayout {
  int64_t record_bytes() const { return group + int64_t(sizeof(GroupSummary)); }
  int64_t group_bytes() const { return tile_rows * record_bytes(); }
  int64_t tile_bytes() const { return terms * groups * group_bytes(); }
  int64_t offset_of(int64_t row, int64_t term) const {
    return row / tile_rows * tile_bytes() + term * groups * group_bytes() +
           row % tile_rows * record_bytes();
  }

  int64_t groups, group;
  // A row is the sum of this many, each of which rounds what those before it left.
  int64_t terms;
  int64_t tile_rows;
};

struct QuantizedBlock {
  RoundedLayout layout;
  const std::byte* rounded;
  int64_t rows;
  // The whole matrix. The offsets and the levels may be null.
  const std::byte *codes, *scales, *offsets, *levels;
  bool has_half_scales;
  int64_t first_column, last_column;
  // These two start at the first row's column 0.
  float* c;
  Epilogue epilogue;
  int64_t c_row_stride;
};

struct QuantizedKernel {
  // `left`, which may be null or `row`, gets what the rounding leaves.
  void (*round)(const float* row, const RoundedLayout& layout, int zero_level, std::byte* term,
                float* left);
  void (*multiply)(const QuantizedBlock& block);
  // The number that its instruction sees for a level of zero.
  int zero_level;
  // A block starts at a multiple of the columns.
  int64_t panel_columns, tile_rows;
};

QuantizedKernel quantized_kernel(const QuantizedProduct& product, int64_t group);

}  // namespace weft::cpu
