#include "devices/cpu/map/plan.h"

#include <algorithm>
#include <numeric>

#include "core/tensors.h"
#include "devices/cpu/strided.h"

namespace weft::cpu {
namespace {

using Action = Map::Action;
using Extent = Map::Extent;
using Kind = TileStep::Kind;

// Long enough to hide the interpreter, and short enough for a few registers to fit in 32 KB. A lone
// step on memory that lies in order needs none.
int64_t tile_elements_of(const Map& map, const Site& site) {
  const bool is_lone = map.steps.size() == 2 && map.steps[1].extent != Extent::column &&
                       site.instruction.operands.size() == 1 && is_dense(site.operand(0));
  return is_lone ? 8192 : 1024;
}

// After how many elements a collapsed view repeats itself, or 0.
int64_t period_of(const View& view) { return view.strides[0] == 0 ? product(view.dims, 1) : 0; }

// A shorter one does not repay a call of its own.
constexpr int64_t min_run = 128;

// The longest that fits a tile and divides the runs along which a collapsed view is constant, or 0.
int64_t run_of(const View& view) {
  if (view.dims.size() == 1 || view.strides.back() != 0) return 0;
  const int64_t whole = view.dims.back();
  for (int64_t run = std::min<int64_t>(whole, 1024); run >= min_run; --run) {
    if (whole % run == 0) return run;
  }
  return 0;
}

// Whether it reads only the start of an argument that is uniform.
bool heeds_uniform(const Map::Step& step, const TileStep& planned) {
  if (planned.kind != Kind::apply || planned.loop == planned.exact_loop) return false;
  if (step.fn == Fn::select) return planned.argument_count == 4;
  return step.dtype == f32 &&
         ((step.fn >= Fn::add && step.fn <= Fn::div) || step.fn == Fn::min || step.fn == Fn::max);
}

// A length near `tile_elements` that is a multiple of `unit`, and of a group too if that is cheap.
int64_t tile_length(int64_t unit, int64_t tile_elements) {
  if (const int64_t even = std::lcm(unit, tile_group); even <= 2 * tile_elements) unit = even;
  return std::max<int64_t>(tile_elements / unit, 1) * unit;
}

double nanoseconds_per_element(const Map::Step& step, const TileStep& planned) {
  if (planned.kind == Kind::load_once) return 0;
  const bool is_hard =
      step.action == Action::apply && ((step.fn >= Fn::sqrt && step.fn <= Fn::lgamma) ||
                                       (step.fn >= Fn::div && step.fn <= Fn::atan2));
  if (is_hard && !vector_loop(step.fn, step.dtype)) return 3;
  return (is_hard ? 0.25 : 0.05) * (size_of(step.dtype) > 4 ? 3 : 1);
}

}  // namespace

MapPlan::MapPlan(const Map& map, const Site& site, std::span<const int> indices, int64_t unit) {
  if (map.steps.size() > max_tile_steps)
    fail(Code::internal, "a map has ", map.steps.size(), " steps");
  steps.reserve(map.steps.size());
  choose_tiles(map, site, unit);
  for (const Map::Step& step : map.steps) {
    const bool loads = step.action == Action::load;
    const int through = loads && !indices.empty() ? indices[step.arguments[0]] : -1;
    steps.push_back(through >= 0 ? plan_gather(step, site, through)
                    : loads      ? plan_load(step, site)
                                 : plan_step(map, step));
    nanoseconds += nanoseconds_per_element(step, steps.back()) *
                   double(steps.back().is_per_row ? rows : map.count());
  }
  join_steps(map, steps);
  if (run > 0) plan_runs(map);
  std::vector<int> last_use(steps.size());
  for (int number = 0; number < std::ssize(steps); ++number) {
    TileStep& step = steps[number];
    last_use[number] = number;
    for (int k = 0; k < step.argument_count; ++k) {
      const TileStep& argument = steps[step.arguments[k]];
      last_use[step.arguments[k]] = number;
      if (argument.kind == Kind::load_once && argument.source.dims.size() == 1)
        step.uniform_arguments |= 1 << k;
    }
  }
  plan_stores(map, site, last_use);
  allocate_registers(last_use);
}

void MapPlan::choose_tiles(const Map& map, const Site& site, int64_t unit) {
  rows = map.is_flat() ? 1 : map.rows;
  columns = map.count() / rows;
  tile_rows = 1;
  const int64_t tile_elements = tile_elements_of(map, site);
  if (map.is_flat()) {
    // Whole periods of an operand such as a bias, so that it is loaded only once.
    for (const View& operand : site.instruction.operands) {
      const int64_t period = period_of(collapsed(operand));
      if (period > 0 && period <= Map::max_short_row &&
          std::lcm(unit, period) <= Map::max_short_row)
        unit = std::lcm(unit, period);
    }
    for (const View& operand : site.instruction.operands) {
      const int64_t own = run > 0 ? 0 : run_of(collapsed(operand));
      if (own > 0 && std::lcm(unit, own) <= Map::max_short_row) unit = std::lcm(unit, run = own);
    }
    tile_columns = std::min(tile_length(unit, tile_elements), columns);
  } else if (columns <= Map::max_short_row) {
    tile_columns = columns;
    tile_rows = std::min(tile_length(columns, tile_elements) / columns, rows);
  } else {
    tile_columns = std::min(tile_elements, columns);
  }
  if (!map.is_flat() && columns >= min_run) run = tile_columns;
  const bool reduces_columns =
      std::ranges::count(map.steps, Extent::column, &Map::Step::extent) > 0;
  chunks = ceil_div(columns, tile_columns);
  block_rows = tile_rows *
               (reduces_columns ? std::clamp<int64_t>(rows / tile_rows * chunks / 32, 8, 256) : 1);
  blocks = ceil_div(rows, block_rows);
}

TileStep MapPlan::plan_load(const Map::Step& step, const Site& site) const {
  const View source = collapsed(site.operand(step.arguments[0]));
  const bool is_per_row = step.extent == Extent::row;
  const int64_t period = period_of(source);
  const int64_t tile = is_per_row ? tile_rows : tile_rows * tile_columns;
  const bool repeats =
      period > 0 && tile % period == 0 && (is_per_row || columns % period == 0 || chunks == 1);
  return {
      .kind = repeats ? Kind::load_once : Kind::load,
      .is_per_row = is_per_row,
      .element_bytes = size_of(step.dtype),
      .address = site.address(source),
      .source = source,
      .is_source_dense = is_dense(source),
  };
}

TileStep MapPlan::plan_gather(const Map::Step& step, const Site& site, int indices) {
  const View& table = site.operand(step.arguments[0]);
  nanoseconds += gatherings.emplace_back(site, table, site.operand(indices)).nanoseconds();
  return {.kind = Kind::gather,
          .is_per_row = step.extent == Extent::row,
          .element_bytes = size_of(step.dtype),
          .source = table,
          .gathering = static_cast<int>(gatherings.size()) - 1};
}

TileStep MapPlan::plan_step(const Map& map, const Map::Step& step) {
  TileStep planned{Kind::apply, step.extent == Extent::row};
  planned.element_bytes = size_of(step.dtype);
  planned.argument_count = step.step_arguments();
  std::copy_n(step.arguments.begin(), planned.argument_count, planned.arguments.begin());
  const DType from = map.steps[step.arguments[step.step_arguments() - 1]].dtype;
  const auto add_table = [&](int64_t elements) {
    planned.table = table_bytes;
    table_bytes += round_up(elements * int64_t(planned.element_bytes), memory_alignment);
  };
  if (step.action == Action::spread) {
    planned.kind = Kind::spread;
  } else if (step.action == Action::reduce && step.extent == Extent::row) {
    planned.kind = chunks == 1 ? Kind::reduce_rows : Kind::reduce_part_of_row;
    planned.row_loop = row_reduction(step.fn, from);
    if (chunks > 1) add_table(rows * chunks);
  } else if (step.fn == Fn::cast) {
    planned.kind = Kind::convert;
    planned.convert = vector_converter(from, step.dtype);
  } else {
    planned.exact_loop = exact_loops(step.fn, from).apply;
    planned.loop = vector_loop(step.fn, from);
    if (!planned.loop) planned.loop = planned.exact_loop;
    if (step.action == Action::reduce) {
      planned.kind = Kind::reduce_columns;
      add_table(blocks * columns);
    }
  }
  return planned;
}

void MapPlan::plan_runs(const Map& map) {
  for (TileStep& step : steps) {
    step.is_by_run =
        step.kind == Kind::spread || (step.kind == Kind::load && !step.is_per_row &&
                                      columns % run == 0 && one_for_each_run(step.source, run));
  }
  for (const int stored : map.stored) steps[stored].is_by_run = false;
  steps.back().is_by_run = false;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const auto arguments = std::span(steps[i].arguments).first(steps[i].argument_count);
    const bool goes_by_runs =
        heeds_uniform(map.steps[i], steps[i]) &&
        std::ranges::all_of(arguments, [&](int k) { return steps[k].element_bytes == 4; });
    for (const int argument : arguments) steps[argument].is_by_run &= goes_by_runs;
  }
  for (TileStep& step : steps) {
    for (int k = 0; k < step.argument_count; ++k)
      step.arguments_by_run |= steps[step.arguments[k]].is_by_run << k;
    if (!step.is_by_run || step.kind != Kind::load) continue;
    step.source = *one_for_each_run(step.source, run);
    step.source.dims.push_back(tile_group);
    step.source.strides.push_back(0);
  }
}

void MapPlan::plan_stores(const Map& map, const Site& site, std::vector<int>& last_use) {
  for (int result = 0; result < std::ssize(map.stored); ++result) {
    const int number = map.stored[result];
    TileStep& step = steps[number];
    bool must_wait = step.stores;
    for (std::size_t i = 0; i < steps.size(); ++i) {
      must_wait |= map.steps[i].action == Action::load && last_use[i] > number &&
                   steps[i].source.buffer == site.result(result).buffer;
    }
    if (step.kind == Kind::reduce_columns || step.kind == Kind::reduce_part_of_row) {
      stores_after_pass.push_back({number, site.result_address(result)});
    } else if (must_wait) {
      stores_after_tile.push_back({number, site.result_address(result)});
      last_use[number] = static_cast<int>(steps.size());
    } else {
      step.stores = true;
      step.address = site.result_address(result);
    }
  }
}

void MapPlan::allocate_registers(const std::vector<int>& last_use) {
  const std::size_t widest = std::ranges::max(steps, {}, &TileStep::element_bytes).element_bytes;
  const std::size_t bytes =
      round_up((tile_rows * tile_columns + tile_group) * int64_t(widest), memory_alignment);
  const auto lasts = [](const TileStep& step) {
    return step.kind == Kind::load_once || step.kind == Kind::reduce_columns;
  };
  std::vector<std::size_t> idle;
  std::vector<bool> is_released(steps.size());
  for (int number = 0; number < std::ssize(steps); ++number) {
    TileStep& step = steps[number];
    const auto release = [&](int other) {
      if (last_use[other] != number || lasts(steps[other]) || is_released[other]) return;
      is_released[other] = true;
      idle.push_back(steps[other].place);
    };
    const auto arguments = std::span(step.arguments).first(step.argument_count);
    for (const int argument : arguments) {
      if (step.kind == Kind::apply && steps[argument].element_bytes == step.element_bytes &&
          !steps[argument].is_by_run)
        release(argument);
    }
    if (idle.empty() || lasts(step)) {
      step.place = register_bytes;
      register_bytes += bytes;
    } else {
      step.place = idle.back();
      idle.pop_back();
    }
    for (const int argument : arguments) release(argument);
    release(number);
  }
}

}  // namespace weft::cpu
