#pragma once

// The precompiled loops that a map is interpreted with.

#include <cstdint>

#include "core/dtypes.h"
#include "program/ir/functions.h"

namespace weft::cpu {

// Vector loops work on whole groups of this many elements, past the end of a tile if need be.
inline constexpr std::int64_t tile_group = 16;

struct Tile {
  const void* in[3];
  // It may be an input of the same element size.
  void* out;
  std::int64_t count;
  // A bit for each input whose elements are all equal, so that a loop need read only its start.
  unsigned uniform = 0;
};

using TileLoop = void (*)(const Tile& tile);
// From `rows` by `columns` to one element for each row, or back.
using RowLoop = void (*)(const void* in, void* out, std::int64_t rows, std::int64_t columns);

// These are exact about their ends. Those that a function has no use for are null.
struct ExactLoops {
  TileLoop apply = nullptr;
  RowLoop reduce = nullptr;
  // Gives `rows` by `columns`: the running combination along each row.
  RowLoop scan = nullptr;
  // Combines `count` rows of updates into a table's, and skips negative indices.
  void (*scatter)(void* table, const std::int64_t* indices, const void* updates, std::int64_t count,
                  std::int64_t width) = nullptr;
};

// `dtype` is that of the last argument. `second` only scatters.
ExactLoops exact_loops(Fn fn, DType dtype);
// As `converter`, and exact about its end too.
Converter vector_converter(DType from, DType to);

// These are null where there is no vector loop.
TileLoop vector_loop(Fn fn, DType dtype);
// The part of those that is Highway's.
TileLoop library_loop(Fn fn, DType dtype);
// outer(inner(in[0], in[1]), in[2]) on f32, or with outer's arguments swapped. It rounds twice.
TileLoop vector_pair_loop(Fn inner, Fn outer, bool is_swapped);
RowLoop vector_row_reduction(Fn combine, DType dtype);
// It may write a group past the end.
RowLoop vector_spread(DType dtype);

}  // namespace weft::cpu
