#pragma once

// A map as a register program over tiles that stay in the first-level cache.

#include "core/dtypes.h"
#include "devices/cpu/gathering.h"
#include "devices/cpu/map/tiles.h"

namespace weft::cpu {

inline constexpr std::size_t max_tile_steps = 128;

struct TileStep {
  enum class Kind : std::uint8_t {
    load,
    gather,
    absorbed,   // Its only user does its work too.
    load_once,  // Every tile would read the same elements.
    apply,
    convert,
    spread,
    reduce_rows,
    reduce_part_of_row,  // Writes to a table of rows by chunks.
    reduce_columns,      // Accumulates in its register, and writes to a table of blocks by columns.
  };

  Kind kind;
  bool is_per_row;
  // Whether it writes its result at `address` as it goes.
  bool stores = false;
  // Whether its register has one group for each run, which is all that its users read.
  bool is_by_run = false;
  std::uint8_t uniform_arguments = 0, arguments_by_run = 0;
  int argument_count = 0;
  std::array<int, 4> arguments{};
  std::size_t element_bytes;
  // Its register's offset in a thread's scratch memory.
  std::size_t place = 0;
  // Of a load's operand, or of a result.
  Address address;

  View source;
  // Of a gather, its number.
  int gathering = 0;
  bool is_source_dense = false;
  // `exact_loop` is for reduce_columns, where nothing may be written past the end.
  TileLoop loop = nullptr, exact_loop = nullptr;
  RowLoop row_loop = nullptr;
  Converter convert = nullptr;
  // The offset of a reduction's table in the shared scratch memory.
  std::size_t table = 0;
};

// A result that is copied from its step's register or table: after each tile, because it overwrites
// an operand that later steps read, or after the whole pass.
struct LateStore {
  int step;
  Address address;
};

// A tile is some whole rows, or one chunk of a long row. Threads share out units, each of which
// is one chunk of a block of rows. None of this depends on the threads, so results do not either.
struct MapPlan {
  // `indices` has, for each operand that is a Gather's table, the operand with its indices, and
  // otherwise -1. A flat map's tiles hold whole units.
  MapPlan(const Map& map, const Site& site, std::span<const int> indices = {}, int64_t unit = 1);

  int64_t rows, columns;
  int64_t tile_rows, tile_columns;
  int64_t block_rows, blocks, chunks;
  // Tiles hold whole runs of this many elements, along which some values are constant. Or 0.
  int64_t run = 0;
  std::vector<TileStep> steps;
  std::vector<Gathering> gatherings;
  std::vector<LateStore> stores_after_tile;
  std::vector<LateStore> stores_after_pass;
  std::size_t register_bytes = 0;
  std::size_t table_bytes = 0;
  double nanoseconds = 0;

 private:
  void choose_tiles(const Map& map, const Site& site, int64_t unit);
  TileStep plan_load(const Map::Step& step, const Site& site) const;
  TileStep plan_gather(const Map::Step& step, const Site& site, int indices);
  TileStep plan_step(const Map& map, const Map::Step& step);
  void plan_runs(const Map& map);
  void plan_stores(const Map& map, const Site& site, std::vector<int>& last_use);
  void allocate_registers(const std::vector<int>& last_use);
};

// Has steps do the work of those that only they use, where there is a loop for both.
void join_steps(const Map& map, std::vector<TileStep>& steps);

Kernel compile_map(MapPlan plan);
// Runs the wanted ones of a flat map's tiles [first, last) on one thread, and hands over each one's
// last step.
void stream_map(const MapPlan& plan, const Frame& frame, int thread, int64_t first, int64_t last,
                absl::FunctionRef<bool(int64_t tile)> wants,
                absl::FunctionRef<void(int64_t tile, const void* values)> take);

}  // namespace weft::cpu
