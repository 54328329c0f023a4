#include "devices/gpu/codegen/map_writer.h"

#include <algorithm>
#include <cstring>

#include "devices/gpu/codegen/expressions.h"

namespace weft::gpu {
namespace {

using Action = Map::Action;
using Extent = Map::Extent;

// Below this, a GPU has more threads than there are cells.
constexpr int64_t min_vector_cells = 1 << 16;
constexpr int64_t max_held_turns = 8, max_held_bytes = 160;

bool is_packed(const View& view, int64_t width) {
  return view.strides.back() == 1 && view.offset % width == 0 &&
         std::all_of(view.strides.begin(), view.strides.end() - 1,
                     [&](int64_t stride) { return stride % width == 0; });
}

Tensor first_element(const Tensor& constant, const View& view) {
  Tensor element(view.dtype, Shape{});
  const std::size_t bytes = size_of(view.dtype);
  std::memcpy(element.bytes().data(), constant.bytes().data() + view.offset * bytes, bytes);
  return element;
}

// Such an operand travels as an argument.
bool is_one_constant(const Site& site, const View& runs) {
  return site.is_in(Buffer::Kind::constant, runs) && (runs.count() == 1 || runs.strides == Dims{0});
}

}  // namespace

int64_t vector_width(const Site& site, const MapJob& job) {
  const Map& map = job.map;
  int64_t width = job.max_width.value_or(
      map.count() >= min_vector_cells || (!map.is_flat() && map.columns > block_threads) ? 8 : 1);
  const auto fit = [&](std::size_t element_bytes, int64_t multiple) {
    while (multiple % width != 0 || width * element_bytes > kernel_alignment) width /= 2;
  };
  fit(1, map.is_flat() ? map.count() : map.columns);
  for (const Map::Step& step : map.steps) {
    if (step.action != Action::load || step.extent != Extent::cell) continue;
    const View runs = collapsed(job.operands[step.arguments[0]]);
    if (step.arguments[0] < job.given || !is_one_constant(site, runs))
      fit(size_of(runs.dtype), runs.dims.back());
  }
  for (std::size_t i = 0; i < job.results.size(); ++i) {
    if (map.steps[map.stored[i]].extent != Extent::cell) continue;
    const View runs = collapsed(job.results[i]);
    fit(size_of(runs.dtype), runs.dims.back());
    while (width > 1 && !is_packed(runs, width)) width /= 2;
  }
  return width;
}

MapWriter::MapWriter(KernelWriter& kernel, const Site& site, const MapJob& job)
    : kernel_(kernel),
      site_(site),
      job_(job),
      steps_(job.map.steps),
      is_needed_(needed_for(job.map.stored, false)),
      width_(vector_width(site, job)) {
  for (const View& operand : job.operands) operands_.push_back(collapsed(operand));
  std::vector<bool> is_read(operands_.size());
  for (std::size_t i = 0; i < steps_.size(); ++i) {
    const Map::Step& step = steps_[i];
    int deepest = 0;
    for (int k = 0; k < step.step_arguments(); ++k)
      deepest = std::max(deepest, depths_[step.arguments[k]]);
    depths_.push_back(deepest + (step.action == Action::reduce ? 1 : 0));
    if (!is_needed_[i]) continue;
    if (step.action == Action::load) is_read[step.arguments[0]] = true;
    if (step.action == Action::reduce)
      kernel.scalar(cat("identity", i), identity_of(step.fn, step.dtype));
  }
  for (int i = 0; i < std::ssize(operands_); ++i) {
    const View& view = operands_[i];
    if (!is_read[i] || i < job.given) continue;
    if (is_immediate(i)) {
      kernel.scalar(cat('x', i), first_element(site.program.buffers[view.buffer].value, view));
    } else {
      kernel.input(cat('x', i), view);
    }
  }
  for (std::size_t i = 0; i < job.results.size(); ++i) kernel.output(cat('y', i), job.results[i]);
}

std::vector<bool> MapWriter::needed_for(const std::vector<int>& targets, bool only_cells) const {
  std::vector<bool> is_needed(steps_.size());
  for (const int target : targets) is_needed[target] = true;
  for (std::size_t i = steps_.size(); i-- > 0;) {
    if (!is_needed[i] || (only_cells && steps_[i].action == Action::spread)) continue;
    for (int k = 0; k < steps_[i].step_arguments(); ++k) is_needed[steps_[i].arguments[k]] = true;
  }
  return is_needed;
}

std::vector<int> MapWriter::steps_where(
    const std::function<bool(const Map::Step&, int)>& wanted) const {
  std::vector<int> found;
  for (int i = 0; i < std::ssize(steps_); ++i) {
    if (is_needed_[i] && wanted(steps_[i], depths_[i])) found.push_back(i);
  }
  return found;
}

bool MapWriter::is_immediate(int operand) const {
  return operand >= job_.given && is_one_constant(site_, operands_[operand]);
}

void MapWriter::write_step(int number, const std::string& position) {
  const Map::Step& step = steps_[number];
  const int first = step.arguments[0];
  std::string value;
  if (step.action == Action::spread) {
    value = cat('v', first);
  } else if (step.action == Action::apply) {
    value = expression_of(steps_, step);
  } else if (first < job_.given) {
    value = cat("given[", first, "].at[k]");
  } else if (is_immediate(first)) {
    value = cat('x', first);
  } else if (step.extent == Extent::cell) {
    value = cat("loaded", number, "[turn].at[k]");
  } else {
    value = cat('x', first, '[', kernel_.offsets(position, {operands_[first]})[0], ']');
  }
  kernel_.line("const ", step.dtype, " v", number, " = ", value, ';');
}

std::vector<int> MapWriter::loads_of_cells() const {
  return steps_where([&](const Map::Step& step, int) {
    return step.action == Action::load && step.extent == Extent::cell &&
           step.arguments[0] >= job_.given && !is_immediate(step.arguments[0]);
  });
}

int64_t MapWriter::turns_to_hold(int64_t wanted) const {
  int64_t bytes = 0, turns = std::min(max_held_turns, power_of_two_at_least(wanted));
  for (const int i : loads_of_cells()) bytes += width_ * int64_t(size_of(steps_[i].dtype));
  while (turns > 1 && turns * bytes > max_held_bytes) turns /= 2;
  return turns;
}

void MapWriter::open_loop(const Turns& turns) {
  kernel_.line("#pragma unroll\nfor (int turn = 0; turn < ", turns.count, "; ++turn) {\n",
               turns.place);
}

void MapWriter::write_load(int step) {
  const int operand = steps_[step].arguments[0];
  const View& view = operands_[operand];
  const bool packed = is_packed(view, width_);
  const std::string offset =
      packed && view.dims.size() == 1 ? "cell" : kernel_.offsets("cell", {view})[0];
  // A stride that is known to be zero makes one load of them all.
  const std::string stride = packed ? ""
                             : view.strides.back() == 0 || width_ == 1
                                 ? ", 0"
                                 : ", " + kernel_.index(view.strides.back());
  kernel_.line("loaded", step, packed ? "[turn] = load_packed<" : "[turn] = load_strided<", width_,
               ">(x", operand, " + ", offset, stride, ");");
}

void MapWriter::write_loads(const Turns& turns) {
  const std::vector<int> loads = loads_of_cells();
  for (const int i : loads)
    kernel_.line("Pack<", steps_[i].dtype, ", ", width_, "> loaded", i, '[', turns.count, "];");
  open_loop(turns);
  for (const int i : loads) write_load(i);
  kernel_.line("}");
}

void MapWriter::write_cells(const Turns& turns, const std::vector<int>& reductions, bool stores) {
  const std::vector<int>& stored = job_.map.stored;
  std::vector<int> targets, results;
  for (const int reduction : reductions) targets.push_back(steps_[reduction].arguments[0]);
  for (int i = 0; stores && i < std::ssize(stored); ++i) {
    if (steps_[stored[i]].extent != Extent::cell) continue;
    results.push_back(i);
    targets.push_back(stored[i]);
  }
  const std::vector<bool> is_used = needed_for(targets, true);

  open_loop(turns);
  for (const int i : results)
    kernel_.line("Pack<", job_.results[i].dtype, ", ", width_, "> stored", i, ';');
  kernel_.line("#pragma unroll\nfor (int k = 0; k < ", width_, "; ++k) {");
  for (int i = 0; i < std::ssize(steps_); ++i) {
    if (is_used[i]) write_step(i, "cell");
  }
  for (const int i : reductions) {
    const Map::Step& step = steps_[i];
    const std::string total = cat("totals", i, step.extent == Extent::row ? "[0]" : "[k]");
    kernel_.line(total, " = ", combiner(step.fn, step.dtype), '(', total, ", v", step.arguments[0],
                 ");");
  }
  for (const int i : results) kernel_.line("stored", i, ".at[k] = v", stored[i], ';');
  kernel_.line("}");
  for (const int i : results) {
    const std::string offset = offset_of_cell(job_.results[i]);
    kernel_.line("store_packed(y", i, " + ", offset, ", stored", i, ");");
  }
  kernel_.line("}");
}

std::string MapWriter::offset_of_cell(const View& result) {
  return is_dense(result) ? "cell" : kernel_.offsets("cell", {collapsed(result)})[0];
}

}  // namespace weft::gpu
