// Shares a Map's table among threads. Neighbouring threads always take neighbouring cells.

#include <algorithm>

#include "devices/gpu/codegen/expressions.h"
#include "devices/gpu/codegen/generators.h"
#include "devices/gpu/codegen/map_writer.h"

namespace weft::gpu {
namespace {

using Action = Map::Action;
using Extent = Map::Extent;

// About as many as fill a large GPU.
constexpr int64_t enough_blocks = 512;
// A thread adds its values one by one, so this bounds the rounding error.
constexpr int64_t max_thread_turns = 1024;
// Up to this many, a second launch would cost more than it saves.
constexpr int64_t few_thread_turns = 16;

bool has_extent(const Map& map, Extent extent) {
  return std::ranges::count(map.steps, extent, &Map::Step::extent) > 0;
}

// Into how many parts to cut a reduction that takes each thread of `blocks` this many turns.
int64_t count_parts(int64_t blocks, int64_t turns) {
  if (turns <= few_thread_turns) return 1;
  return std::max(std::min(ceil_div(enough_blocks, blocks), turns / 4),
                  ceil_div(turns, max_thread_turns));
}

// Has `finish` reduce the table `cells` as `reduction` does, into `result`.
void append_reduction(MapJob& finish, const View& cells, Map::Step reduction, const View& result) {
  std::vector<Map::Step>& steps = finish.map.steps;
  steps.push_back({.dtype = reduction.dtype, .arguments = {int(finish.operands.size())}});
  reduction.arguments = {int(steps.size()) - 1};
  finish.map.stored.push_back(int(steps.size()));
  steps.push_back(reduction);
  finish.operands.push_back(cells);
  finish.results.push_back(result);
}

// Redirects the job's reductions to scratch tables of `rows` by `columns` partial results, and
// gives the job that finishes them.
MapJob store_in_parts(Site& site, MapJob& job, int64_t rows, int64_t columns) {
  MapJob finish{{.rows = rows, .columns = columns}};
  for (std::size_t i = 0; i < job.results.size(); ++i) {
    const Map::Step& step = job.map.steps[job.map.stored[i]];
    if (step.action != Action::reduce) continue;
    const View partial = site.add_scratch(step.dtype, {rows, columns});
    append_reduction(finish, partial, step, std::exchange(job.results[i], partial));
  }
  return finish;
}

void add_flat(Site& site, const MapJob& job) {
  KernelWriter kernel(site, "map");
  MapWriter map(kernel, site, job);
  kernel.line("const Index cell = thread * ", map.width(), ';');
  map.write_loads({});
  map.write_cells({});
  std::move(kernel).launch_each(job.map.count() / map.width());
}

// Whether each row's reductions are only stored, and nothing else of a row is.
bool can_split_rows(const Map& map) {
  return std::ranges::all_of(map.steps, [](const Map::Step& step) {
    return step.action != Action::spread &&
           (step.extent != Extent::row || step.action == Action::reduce);
  });
}

void write_all_reduce(KernelWriter& kernel, int number, const Map::Step& step, const char* bits) {
  kernel.line("all_reduce<", step.dtype, ", ", combiner(step.fn, step.dtype), ">(totals", number,
              ", ", bits, ");");
}

// One pass along the row for each depth of reductions. Cells are recomputed: from registers if the
// thread's share of the row fits there, and otherwise from the cache.
void write_row_passes(KernelWriter& kernel, MapWriter& map, const Map& table, int64_t all_turns) {
  const MapWriter::Turns turns{map.turns_to_hold(all_turns),
                               cat("const Index cell = first + turn * group * ", map.width(),
                                   ";\nif (cell >= end) continue;")};
  const bool holds_row = turns.count >= all_turns;
  if (holds_row) {
    kernel.line("const Index first = begin;");
    map.write_loads(turns);
  }
  int passes = 0;
  for (const int step : table.stored)
    passes = std::max(passes, map.depth(step) + (table.steps[step].extent == Extent::cell ? 1 : 0));
  for (int pass = 0; pass <= passes; ++pass) {
    const auto row_steps = [&](bool are_reductions) {
      return map.steps_where([&](const Map::Step& step, int depth) {
        return step.extent == Extent::row && depth == pass &&
               (step.action == Action::reduce) == are_reductions;
      });
    };
    const std::vector<int> reductions = row_steps(true);
    for (const int i : reductions)
      kernel.line(table.steps[i].dtype, " totals", i, "[] = {identity", i, "};");
    if (pass > 0 && holds_row) {
      map.write_cells(turns, reductions, pass == passes);
    } else if (pass > 0) {
      kernel.line("#pragma unroll 1\nfor (Index first = begin; first < end; first += group * ",
                  turns.count * map.width(), ") {");
      map.write_loads(turns);
      map.write_cells(turns, reductions, pass == passes);
      kernel.line("}");
    }
    for (const int i : reductions) {
      write_all_reduce(kernel, i, table.steps[i], "1, group");
      kernel.line("const auto v", i, " = totals", i, "[0];");
    }
    for (const int i : row_steps(false)) map.write_step(i, "row");
  }
}

// A group of threads takes each row, or each part of a long one.
void add_rows(Site& site, MapJob job) {
  const Map& table = job.map;
  const int64_t width = vector_width(site, job), vectors = table.columns / width;
  // With work to spare, more turns for each thread mean fewer shuffles.
  const int64_t turns = table.count() >= enough_blocks * block_threads * 16 ? 4 : 1;
  const int64_t group = std::min(block_threads, power_of_two_at_least(ceil_div(vectors, turns)));
  const int64_t parts = can_split_rows(table) ? count_parts(table.rows, vectors / group) : 1;
  const MapJob finish = parts > 1 ? store_in_parts(site, job, table.rows, parts) : MapJob();

  KernelWriter kernel(site, "map_rows");
  MapWriter map(kernel, site, job);
  kernel.size("columns", table.columns);
  kernel.size("group", group);
  kernel.size("slots", table.rows * parts);
  const int64_t thread_turns = ceil_div(ceil_div(vectors, parts), group);
  kernel.size("span", thread_turns * group * width);
  kernel.unravel("thread", {{"slot", 0}, {"lane", group}});
  kernel.line("const bool is_live = slot < slots;");
  kernel.unravel("is_live ? slot : 0", {{"row", 0}, {"part", parts}});
  kernel.line("const Index begin = row * columns + part * span + lane * ", width, ';');
  kernel.line("const Index end = is_live ? row * columns + least(columns, (part + 1) * span) : 0;");
  write_row_passes(kernel, map, table, thread_turns);
  kernel.line("if (!is_live || lane > 0) return;");
  for (std::size_t i = 0; i < table.stored.size(); ++i) {
    if (table.steps[table.stored[i]].extent == Extent::row)
      kernel.line('y', i, "[slot] = v", table.stored[i], ';');
  }
  std::move(kernel).launch_threads(table.rows * parts * group);
  if (parts > 1) add_rows(site, finish);
}

// A block takes a few columns of a band of rows: `across` threads side by side, `down` deep.
void add_columns(Site& site, MapJob job) {
  const Map& table = job.map;
  const int64_t width = vector_width(site, job), vectors = table.columns / width;
  const int64_t useful_down = power_of_two_at_least(ceil_div(table.rows, 4));
  // So many threads read a whole sector of memory, or in a large table a whole line.
  const int64_t neighbours = std::max<int64_t>(1, (table.count() < 1 << 20 ? 8 : 32) / width);
  const int64_t across =
      std::min(power_of_two_at_least(vectors), std::max(block_threads / useful_down, neighbours));
  const int64_t threads = std::clamp(across * useful_down, warp_threads, block_threads);
  const int64_t down = threads / across, tiles = ceil_div(vectors, across);
  const int64_t parts = count_parts(tiles, table.rows / down);
  const MapJob finish = parts > 1 ? store_in_parts(site, job, parts, table.columns) : MapJob();

  KernelWriter kernel(site, "map_columns");
  MapWriter map(kernel, site, job);
  kernel.size("rows", table.rows);
  kernel.size("columns", table.columns);
  kernel.size("across", across);
  kernel.size("down", down);
  kernel.size("span", ceil_div(table.rows, parts));
  kernel.unravel("Index(blockIdx.x)", {{"part", 0}, {"tile", tiles}});
  kernel.unravel("Index(threadIdx.x)", {{"level", 0}, {"lane", across}});
  kernel.line("const Index column = (tile * across + lane) * ", width, ';');
  kernel.line("const Index end = column < columns ? least(rows, (part + 1) * span) : 0;");
  const std::vector<int> reductions =
      map.steps_where([](const Map::Step& step, int) { return step.action == Action::reduce; });
  const std::string each_lane = cat("for (int k = 0; k < ", width, "; ++k) ");
  for (const int i : reductions) {
    kernel.line(table.steps[i].dtype, " totals", i, '[', width, "];");
    kernel.line(each_lane, "totals", i, "[k] = identity", i, ';');
  }
  const MapWriter::Turns turns{
      map.turns_to_hold(ceil_div(ceil_div(table.rows, parts), down)),
      R"cuda(const Index row = first + turn * down, cell = row * columns + column;
if (row >= end) continue;)cuda"};
  kernel.line("#pragma unroll 1\nfor (Index first = part * span + level; first < end; first += ",
              turns.count, " * down) {");
  map.write_loads(turns);
  map.write_cells(turns, reductions);
  kernel.line("}");
  for (const int i : reductions) write_all_reduce(kernel, i, table.steps[i], "across, blockDim.x");
  kernel.line("if (level > 0 || column >= columns) return;\n#pragma unroll\n", each_lane, '{');
  for (std::size_t i = 0; i < table.stored.size(); ++i) {
    if (table.steps[table.stored[i]].extent == Extent::column)
      kernel.line('y', i, "[part * columns + column + k] = totals", table.stored[i], "[k];");
  }
  kernel.line("}");
  std::move(kernel).launch(tiles * parts, threads);
  if (parts > 1) add_columns(site, finish);
}

// No one way of sharing suits both. So the rows go first, and store what the columns reduce.
void add_rows_then_columns(Site& site, const MapJob& job) {
  const Map& table = job.map;
  MapJob rows{{table.rows, table.columns, table.steps}, job.operands};
  MapJob columns{{.rows = table.rows, .columns = table.columns}};
  const auto store = [&](int step, const View& view) {
    rows.map.stored.push_back(step);
    rows.results.push_back(view);
  };
  for (std::size_t i = 0; i < table.stored.size(); ++i) {
    if (table.steps[table.stored[i]].extent != Extent::column)
      store(table.stored[i], job.results[i]);
  }
  for (std::size_t i = 0; i < table.stored.size(); ++i) {
    const Map::Step& step = table.steps[table.stored[i]];
    if (step.extent != Extent::column) continue;
    const auto place = std::size_t(std::ranges::find(rows.map.stored, step.arguments[0]) -
                                   rows.map.stored.begin());
    if (place == rows.results.size())
      store(step.arguments[0], site.add_scratch(step.dtype, {table.count()}));
    append_reduction(columns, rows.results[place], step, job.results[i]);
  }
  add_rows(site, std::move(rows));
  if (!columns.results.empty()) add_columns(site, std::move(columns));
}

}  // namespace

void generate(const Map& map, Site& site) {
  for (const Map::Step& step : map.steps) {
    if (step.extent == Extent::column && step.action != Action::reduce)
      fail(Code::internal, "the GPU computes columns only by reducing them");
  }
  MapJob job{map, site.instruction.operands, site.instruction.results};
  if (map.is_flat()) return add_flat(site, job);
  if (!has_extent(map, Extent::column)) return add_rows(site, std::move(job));
  if (!has_extent(map, Extent::row)) return add_columns(site, std::move(job));
  add_rows_then_columns(site, job);
}

}  // namespace weft::gpu
