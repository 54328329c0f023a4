#pragma once

// The precompiled loops that a map is interpreted with.

#include <cstdint>

#include "core/dtypes.h"
#include "program/ir/functions.h"

namespace weft::cpu {

// Vector loops work on whole groups of this many elements, past the end of a tile if need be.
inline constexpr std::int64_t tile_group = 16;

struct Tile {
  const void* in[4];
  // It may be an input of the same element size.
  void* out;
  std::int64_t count;
  // A bit for each input whose elements are all equal, so that a loop need read only its start.
  unsigned uniform = 0;
};

using TileLoop = void (*)(const Tile& tile);
// From `rows` by `columns` to one element for each row, or back.
using RowLoop = void (*)(const void* in, void* out, std::int64_t rows, std::int64_t columns);

// Rows of updates for a table. Those whose index is not in [first, last) are skipped.
struct Updates {
  void* table;
  std::int64_t first, last;
  const std::int64_t* indices;
  const void* rows;
  std::int64_t count, width;
};

// These are exact about their ends. Those that a function has no use for are null.
struct ExactLoops {
  TileLoop apply = nullptr;
  RowLoop reduce = nullptr;
  // Gives `rows` by `columns`: the running combination along each row.
  RowLoop scan = nullptr;
  // From rows that are `stride` apart to one element for each column.
  void (*reduce_columns)(const void* in, std::int64_t stride, void* out, std::int64_t rows,
                         std::int64_t columns) = nullptr;
  void (*scatter)(const Updates& updates) = nullptr;
};

// `dtype` is that of the last argument. `second` only scatters.
ExactLoops exact_loops(Fn fn, DType dtype);
// As `converter`, and exact about its end too.
Converter vector_converter(DType from, DType to);

// The fastest, which is exact about its ends too.
RowLoop row_reduction(Fn combine, DType dtype);
// Whether each index is below `size`, and not negative unless it may be.
bool are_in_range(const std::int64_t* indices, std::int64_t count, std::int64_t size,
                  bool may_be_negative);

// These are null where there is no vector loop.
TileLoop vector_loop(Fn fn, DType dtype);
// The part of those that is Highway's.
TileLoop library_loop(Fn fn, DType dtype);
// outer(inner(in[0], in[1]), in[2]) on f32, or with outer's arguments swapped. It rounds twice.
TileLoop vector_pair_loop(Fn inner, Fn outer, bool is_swapped);
// (in[0] - in[1]) * in[2] + in[3] on f32, as in an interpolation. It rounds three times.
TileLoop vector_blend_loop();
// Of elements of four bytes, in[2] where in[0] and in[1] compare so, and elsewhere in[3].
TileLoop vector_choice_loop(Fn comparison, DType compared);
// From f32 to bf16 and back: of in[0] for `cast`, and otherwise of fn(in[0], in[1]).
TileLoop vector_bf16_rounding_loop(Fn fn);
// (f32(in[0]) - in[1]) * in[2] of bytes or i32s, or without in[1].
TileLoop vector_decoding_loop(DType codes, bool has_zero);
// round(fn(in[0], in[1])) + in[2] on f32, or without in[2].
TileLoop vector_steps_loop(Fn fn, bool has_zero);
// The bytes of outer(inner(in[0], in[1]), in[2]) on f32, where one is min and the other max.
TileLoop vector_clamped_bytes_loop(Fn inner, Fn outer);

}  // namespace weft::cpu
