#include <algorithm>
#include <cstring>

#include "devices/cpu/map/middle_axis.h"
#include "devices/cpu/map/plan.h"
#include "devices/cpu/map/single.h"
#include "devices/cpu/strided.h"

namespace weft::cpu {
namespace {

using Kind = TileStep::Kind;

// Combines the rows of a table into its first, pairwise.
void fold_rows(const TileStep& step, std::byte* table, int64_t rows, int64_t columns) {
  while (rows > 1) {
    const int64_t half = rows / 2;
    rows -= half;
    step.exact_loop({{table, table + rows * columns * step.element_bytes}, table, half * columns});
  }
}

// One thread's part of a pass.
class Interpreter {
 public:
  Interpreter(const MapPlan& plan, const Frame& frame, int thread)
      : plan_(plan), frame_(frame), registers_(frame.scratch_of(thread)) {
    for (std::size_t i = 0; i < plan.steps.size(); ++i) {
      const TileStep& step = plan.steps[i];
      if (step.kind != Kind::load_once) continue;
      const int64_t count = plan.tile_rows * (step.is_per_row ? 1 : plan.tile_columns);
      values_[i] = registers_ + step.place;
      read_elements(step.source, step.element_bytes, frame.at(step.address), 0, count,
                    registers_ + step.place);
    }
  }

  void run_unit(int64_t unit) {
    const int64_t block = unit / plan_.chunks, first_row = block * plan_.block_rows;
    const int64_t last_row = std::min(first_row + plan_.block_rows, plan_.rows);
    chunk_ = unit % plan_.chunks;
    column_ = chunk_ * plan_.tile_columns;
    columns_ = std::min(plan_.tile_columns, plan_.columns - column_);
    for (row_ = first_row; row_ < last_row; row_ += plan_.tile_rows) {
      rows_ = std::min(plan_.tile_rows, last_row - row_);
      run_tile(row_ == first_row);
    }
    if (plan_.stores_after_pass.empty()) return;
    for (const TileStep& step : plan_.steps) {
      if (step.kind != Kind::reduce_columns) continue;
      fold_rows(step, registers_ + step.place, std::min(plan_.tile_rows, last_row - first_row),
                columns_);
      std::memcpy(table_at(step, block * plan_.columns + column_), registers_ + step.place,
                  columns_ * step.element_bytes);
    }
  }

  const void* last_values() const { return values_[plan_.steps.size() - 1]; }

 private:
  int64_t first_of(const TileStep& step) const {
    return step.is_per_row ? row_ : row_ * plan_.columns + column_;
  }
  int64_t count_of(const TileStep& step) const {
    return step.is_per_row ? rows_ : rows_ * columns_;
  }
  std::byte* table_at(const TileStep& step, int64_t element) const {
    return frame_.shared_scratch + step.table + element * step.element_bytes;
  }

  void run_tile(bool starts_block) {
    for (std::size_t i = 0; i < plan_.steps.size(); ++i) {
      const TileStep& step = plan_.steps[i];
      switch (step.kind) {
        case Kind::absorbed:
        case Kind::load_once: break;
        case Kind::load: values_[i] = load(step); break;
        case Kind::gather:
          values_[i] = registers_ + step.place;
          plan_.gatherings[step.gathering].read(frame_, first_of(step), count_of(step),
                                                registers_ + step.place);
          break;
        case Kind::reduce_part_of_row:
          step.row_loop(values_[step.arguments[0]], table_at(step, row_ * plan_.chunks + chunk_), 1,
                        columns_);
          break;
        case Kind::reduce_columns: accumulate(step, starts_block); break;
        default: values_[i] = compute(step);
      }
    }
    for (const LateStore& store : plan_.stores_after_tile) {
      const TileStep& step = plan_.steps[store.step];
      std::memcpy(frame_.at(store.address) + first_of(step) * step.element_bytes,
                  values_[store.step], count_of(step) * step.element_bytes);
    }
  }

  // Vector loops run past the end of a ragged tile, and only a register has room for that.
  const void* load(const TileStep& step) const {
    const std::byte* start = frame_.at(step.address);
    std::byte* const own = registers_ + step.place;
    const int64_t count = count_of(step);
    const View& source = step.source;
    int64_t offset = first_of(step);
    if (step.is_by_run) {
      read_elements(source, step.element_bytes, start, offset / plan_.run * tile_group,
                    count / plan_.run * tile_group, own);
      return own;
    }
    if (!step.is_source_dense) {
      const int64_t run = source.strides.back() == 1 ? source.dims.back() : 0;
      if (count > run || offset % run + count > run) {
        read_elements(source, step.element_bytes, start, offset, count, own);
        return own;
      }
      offset = offset_of(source, source.dims.size(), offset);
    }
    start += offset * int64_t(step.element_bytes);
    return count % tile_group == 0 ? start : std::memcpy(own, start, count * step.element_bytes);
  }

  const void* compute(const TileStep& step) const {
    const int64_t count = count_of(step);
    std::byte* const result =
        step.stores ? frame_.at(step.address) + first_of(step) * step.element_bytes : nullptr;
    std::byte* const out = result && count % tile_group == 0 ? result : registers_ + step.place;
    const auto& [x, y, z, w] = step.arguments;
    if (step.kind == Kind::apply) {
      const Tile tile{{values_[x], values_[y], values_[z], values_[w]},
                      out,
                      count,
                      unsigned(step.uniform_arguments | step.arguments_by_run)};
      step.arguments_by_run != 0 && count > plan_.run ? apply_by_runs(step, tile) : step.loop(tile);
    } else if (step.kind == Kind::convert) {
      step.convert(values_[x], out, count);
    } else if (step.row_loop) {
      step.row_loop(values_[x], out, rows_, columns_);
    } else {
      const int64_t width = step.is_by_run ? tile_group : columns_;
      copy_matrix(values_[x], {1, 0}, out, {width, 1}, rows_, width, step.element_bytes);
    }
    if (result && out != result) std::memcpy(result, out, count * step.element_bytes);
    return out;
  }

  // Every element here has four bytes.
  void apply_by_runs(const TileStep& step, const Tile& whole) const {
    const int64_t run = plan_.run;
    const auto apply = [&](int64_t number, int64_t first, int64_t count, float* out) {
      Tile part{{}, out, count, whole.uniform};
      for (int k = 0; k < 4; ++k) {
        const int64_t offset = step.arguments_by_run >> k & 1 ? number * tile_group
                               : whole.uniform >> k & 1       ? 0
                                                              : first;
        part.in[k] = static_cast<const float*>(whole.in[k]) + offset;
      }
      step.loop(part);
    };
    for (int64_t number = 0, first = 0; first < whole.count; ++number, first += run) {
      float* const out = static_cast<float*>(whole.out);
      const int64_t end = first + run, start = round_up(first, tile_group),
                    stop = end - end % tile_group;
      // The groups at ragged ends overlap the aligned ones, whose results may replace arguments.
      float head[tile_group], tail[tile_group];
      if (first < start) apply(number, first, tile_group, head);
      if (stop < end) apply(number, end - tile_group, tile_group, tail);
      apply(number, start, stop - start, out + start);
      if (first < start) std::memcpy(out + first, head, sizeof head);
      if (stop < end) std::memcpy(out + end - tile_group, tail, sizeof tail);
    }
  }

  void accumulate(const TileStep& step, bool starts_block) const {
    std::byte* const total = registers_ + step.place;
    const int64_t count = rows_ * columns_;
    const Tile tile{{total, values_[step.arguments[0]]}, total, count};
    if (starts_block) {
      std::memcpy(total, tile.in[1], count * step.element_bytes);
    } else {
      (count % tile_group == 0 || rows_ == plan_.tile_rows ? step.loop : step.exact_loop)(tile);
    }
  }

  const MapPlan& plan_;
  const Frame& frame_;
  std::byte* registers_;
  const void* values_[max_tile_steps];
  // The tile at hand.
  int64_t row_ = 0, rows_ = 0, column_ = 0, columns_ = 0, chunk_ = 0;
};

void finish_reductions(const MapPlan& plan, const Frame& frame) {
  for (const TileStep& step : plan.steps) {
    if (step.kind == Kind::reduce_columns)
      fold_rows(step, frame.shared_scratch + step.table, plan.blocks, plan.columns);
  }
  for (const LateStore& store : plan.stores_after_pass) {
    const TileStep& step = plan.steps[store.step];
    const std::byte* table = frame.shared_scratch + step.table;
    if (step.kind == Kind::reduce_columns) {
      std::memcpy(frame.at(store.address), table, plan.columns * step.element_bytes);
    } else {
      step.row_loop(table, frame.at(store.address), plan.rows, plan.chunks);
    }
  }
}

void run(const MapPlan& plan, const Frame& frame) {
  for (const Gathering& gathering : plan.gatherings) gathering.check(frame);
  const int threads = threads_for(plan.nanoseconds, frame.threads);
  parallel_for(
      threads, plan.blocks * plan.chunks,
      [&](int64_t first, int64_t last, int thread) {
        Interpreter interpreter(plan, frame, thread);
        for (int64_t unit = first; unit < last; ++unit) interpreter.run_unit(unit);
      },
      pieces_for(plan.nanoseconds, threads));
  if (!plan.stores_after_pass.empty()) finish_reductions(plan, frame);
}

}  // namespace

Kernel compile(const Map& map, const Site& site) {
  if (std::optional<Kernel> single = compile_single(map, site)) return std::move(*single);
  if (std::optional<Kernel> middle = compile_middle_axis(map, site)) return std::move(*middle);
  return compile_map(MapPlan(map, site));
}

void stream_map(const MapPlan& plan, const Frame& frame, int thread, int64_t first, int64_t last,
                absl::FunctionRef<bool(int64_t)> wants,
                absl::FunctionRef<void(int64_t, const void*)> take) {
  Interpreter interpreter(plan, frame, thread);
  for (int64_t tile = first; tile < last; ++tile) {
    if (!wants(tile)) continue;
    interpreter.run_unit(tile);
    take(tile, interpreter.last_values());
  }
}

Kernel compile_map(MapPlan plan) {
  Kernel kernel{{}, plan.table_bytes, plan.register_bytes};
  kernel.run = [plan = std::move(plan)](const Frame& frame) { run(plan, frame); };
  return kernel;
}

}  // namespace weft::cpu
