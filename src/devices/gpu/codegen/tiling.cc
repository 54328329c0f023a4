#include "devices/gpu/codegen/tiling.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "devices/gpu/codegen/writer.h"

namespace weft::gpu {
namespace {

constexpr int64_t block_warps = block_threads / warp_threads;
// What a block's threads hold in registers for the next stage.
constexpr int64_t max_stage_bytes = 32 << 10;
constexpr int64_t max_shared_bytes = 47 << 10;

int64_t layers_of(const Tiling& tiling) {
  return block_warps * tiling.warp_rows * tiling.warp_columns / (tiling.rows * tiling.columns);
}

int64_t count_tiles(const ProductSizes& sizes, const Tiling& tiling) {
  return sizes.batches * ceil_div(sizes.rows, tiling.rows) *
         ceil_div(sizes.columns, tiling.columns / sizes.slices);
}

// No less than the prelude's ProductTile takes.
int64_t shared_elements(const Tiling& tiling) {
  const auto panel = [&](int64_t lines) {
    return std::max(lines * (tiling.stage + 4), tiling.stage * (lines + 8));
  };
  return std::max(panel(tiling.rows) + panel(tiling.columns),
                  layers_of(tiling) * tiling.rows * (tiling.columns + 8));
}

std::optional<Tiling> complete(const ProductSizes& sizes, int64_t rows, int64_t columns,
                               int64_t parts) {
  const int64_t side = sizes.element_bytes > 4 ? 16 : 32;
  Tiling tiling{rows, columns, std::min(rows, side), std::min(columns, side)};
  tiling.uses_tensor_cores = sizes.may_use_tensor_cores && rows >= 16;
  tiling.span = round_up(ceil_div(sizes.depth, parts), 16);
  tiling.parts = ceil_div(sizes.depth, tiling.span);
  const auto room = std::uint64_t(max_stage_bytes / sizes.element_bytes / (rows + columns));
  tiling.stage = std::min(int64_t(std::bit_floor(room)), power_of_two_at_least(tiling.span));
  if (layers_of(tiling) == 0) return std::nullopt;
  // A layer with little depth costs more to add up than it saves.
  for (int64_t* lines : {&tiling.warp_rows, &tiling.warp_columns}) {
    if (*lines > 16 && layers_of(tiling) * 16 > tiling.span && layers_of(tiling) > 1) *lines /= 2;
  }
  while (tiling.stage > 16 && shared_elements(tiling) * sizes.element_bytes > max_shared_bytes)
    tiling.stage /= 2;
  if (shared_elements(tiling) * sizes.element_bytes > max_shared_bytes) return std::nullopt;
  tiling.is_long = rows * columns * tiling.span > (tiling.uses_tensor_cores ? 1 << 19 : 1 << 17) &&
                   count_tiles(sizes, tiling) * tiling.parts > 64;
  return tiling;
}

// Fitted to an H100's times for the tilings of 51 shapes.
double microseconds(const ProductSizes& sizes, const Tiling& tiling, const Target& target) {
  const int64_t blocks = count_tiles(sizes, tiling) * tiling.parts;
  const auto turns = double(ceil_div(blocks, target.multiprocessors));
  const auto cells = double(tiling.rows * tiling.columns), span = double(tiling.span);
  const double reads = 1.0 / double(tiling.warp_rows) + 1.0 / double(tiling.warp_columns);
  const double arithmetic =
      cells * span * (tiling.uses_tensor_cores ? 9.5e-6 * reads : 5.6e-6 + 29e-6 * reads);
  const double loads = double(tiling.rows + tiling.columns) * span * 51e-6;
  // Two blocks wait for their stages side by side.
  const double waits = 0.26 * double(ceil_div(tiling.span, tiling.stage)) * std::ceil(turns / 2);
  const double finish = tiling.parts > 1 ? 2.9 + double(blocks) * cells * 0.74e-6 : 0;
  return turns * (arithmetic + loads + cells * 1.3e-4 + 0.12) + waits + finish;
}

}  // namespace

Tiling choose_tiling(const ProductSizes& sizes, const Target& target) {
  std::optional<Tiling> best;
  double best_time = 0;
  for (const int64_t rows : {4, 16, 32, 64, 128}) {
    for (const int64_t columns : {16, 32, 64}) {
      for (int64_t parts = 1;; parts += ceil_div(parts, 3)) {
        const std::optional<Tiling> tiling = complete(sizes, rows, columns, parts);
        if (!tiling) break;
        const double time = microseconds(sizes, *tiling, target);
        if (!best || time < best_time) best = tiling, best_time = time;
        if (tiling->span <= 32 || count_tiles(sizes, *tiling) * parts > 2 * target.multiprocessors)
          break;
      }
    }
  }
  return best.value();
}

}  // namespace weft::gpu
