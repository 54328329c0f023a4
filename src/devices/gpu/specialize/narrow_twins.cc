#include "devices/gpu/specialize/narrow_twins.h"

#include <algorithm>

#include "core/dtypes.h"

namespace weft::gpu {
namespace {

bool widens_exactly(DType from, DType to) {
  return to == f32 ? is_narrow_float(from) : to == i64 && is_integer(from) && size_of(from) < 8;
}

// The view's elements, in a twin of its buffer.
View in_twin(const View& view, const View& twin) {
  return {twin.buffer, twin.dtype, twin.offset + view.offset, view.dims, view.strides};
}

Instruction cast_of(const View& from, const View& to, int origin) {
  const Map cast{
      .columns = from.count(),
      .steps = {{.dtype = from.dtype}, {Map::Action::apply, Map::Extent::cell, to.dtype}},
      .stored = {1}};
  return {cast, {from}, {to}, origin};
}

}  // namespace

View NarrowTwins::temporary(DType dtype, const Dims& dims) {
  program_.buffers.push_back({.bytes = product(dims) * size_of(dtype)});
  return dense_view(int(program_.buffers.size()) - 1, dtype, dims);
}

void NarrowTwins::add(Instruction instruction) {
  if (Map* map = std::get_if<Map>(&instruction.primitive)) {
    read_twins(instruction, *map);
    note_widenings(instruction, *map);
    for (const View& result : instruction.results)
      maps_[result.buffer] = program_.instructions.size();
  } else if (std::holds_alternative<Copy>(instruction.primitive)) {
    copy_twins(instruction);
    copies_[instruction.results[0].buffer] = program_.instructions.size();
  }
  program_.instructions.push_back(std::move(instruction));
}

void NarrowTwins::add_widening(const View& narrow, const View& wide, int origin) {
  add(cast_of(narrow, wide, origin));
}

View NarrowTwins::through_twin(const View& view) const {
  const auto found = exact_.find({view.buffer, view.dtype});
  return found == exact_.end() ? view : in_twin(view, found->second.twin);
}

DType NarrowTwins::exact_type(const View& view) const { return through_twin(view).dtype; }

void NarrowTwins::read_twins(Instruction& instruction, Map& map) const {
  for (View& operand : instruction.operands) operand = through_twin(operand);
  std::vector<Map::Step> steps;
  std::vector<int> renumbered;
  for (Map::Step step : map.steps) {
    for (int k = 0; k < step.step_arguments(); ++k)
      step.arguments[k] = renumbered[step.arguments[k]];
    steps.push_back(step);
    if (step.action == Map::Action::load) {
      steps.back().dtype = instruction.operands[step.arguments[0]].dtype;
      if (steps.back().dtype != step.dtype)
        steps.push_back(
            {Map::Action::apply, step.extent, step.dtype, Fn::cast, {int(steps.size()) - 1}});
    }
    renumbered.push_back(int(steps.size()) - 1);
  }
  map.steps = std::move(steps);
  for (int& step : map.stored) step = renumbered[step];
}

void NarrowTwins::note_widenings(Instruction& instruction, Map& map) {
  for (std::size_t i = 0, count = map.stored.size(); i < count; ++i) {
    const Map::Step& step = map.steps[map.stored[i]];
    if (step.action != Map::Action::apply || step.fn != Fn::cast) continue;
    const Map::Step& narrow = map.steps[step.arguments[0]];
    if (!widens_exactly(narrow.dtype, step.dtype)) continue;
    Exact& exact = exact_[{instruction.results[i].buffer, step.dtype}];
    if (narrow.action == Map::Action::load)
      exact.source = instruction.operands[narrow.arguments[0]];
    if (exact.source && is_dense(*exact.source)) {
      exact.twin = *exact.source;
      continue;
    }
    exact.twin = temporary(narrow.dtype, instruction.results[i].dims);
    instruction.results.push_back(exact.twin);
    map.stored.push_back(step.arguments[0]);
  }
}

void NarrowTwins::add_copy(Instruction copy, const View& twin,
                           const std::function<View(const View&)>& source) {
  for (View& operand : copy.operands) operand = source(operand);
  for (View& result : copy.results) result = in_twin(result, twin);
  program_.instructions.push_back(std::move(copy));
}

void NarrowTwins::copy_twins(const Instruction& copy) {
  const View& target = copy.results[0];
  const Buffer buffer = program_.buffers[target.buffer];
  const DType dtype = exact_type(copy.operands[0]);
  const auto is_narrow = [&](const View& part) { return exact_type(part) == dtype; };
  if (dtype == target.dtype || buffer.kind != Buffer::Kind::temporary ||
      !std::ranges::all_of(copy.operands, is_narrow))
    return;
  const View twin = temporary(dtype, {int64_t(buffer.bytes / size_of(target.dtype))});
  add_copy(copy, twin, [&](const View& part) { return through_twin(part); });
  exact_[{target.buffer, target.dtype}] = {twin};
}

View NarrowTwins::converted(const View& view, DType dtype, bool any_strides, int origin) {
  if (view.dtype == dtype) return view;
  if (exact_type(view) != dtype) return in_twin(view, rounded(view, dtype, origin));
  const std::optional<View>& source = exact_.at({view.buffer, view.dtype}).source;
  const bool may_read_source = any_strides && source && program_.is_whole(view);
  return (may_read_source ? reshaped(*source, view.dims) : std::nullopt)
      .value_or(through_twin(view));
}

// The map that writes the buffer, if one does, writes the twin too.
View NarrowTwins::rounded(const View& view, DType dtype, int origin) {
  const auto [found, is_new] = rounded_.try_emplace({view.buffer, dtype});
  if (!is_new) return found->second;
  const Dims all{int64_t(program_.buffers[view.buffer].bytes / size_of(view.dtype))};
  const View& twin = found->second = temporary(dtype, all);
  if (const auto position = maps_.find(view.buffer); position != maps_.end()) {
    Instruction& writer = program_.instructions[position->second];
    Map& map = std::get<Map>(writer.primitive);
    const int wide = map.stored[std::ranges::find(writer.results, view.buffer, &View::buffer) -
                                writer.results.begin()];
    const Map::Step step = map.steps[wide];
    if (step.extent == Map::Extent::cell && step.dtype == view.dtype) {
      map.stored.push_back(int(map.steps.size()));
      map.steps.push_back({Map::Action::apply, step.extent, dtype, Fn::cast, {wide}});
      writer.results.push_back(twin);
      return twin;
    }
  }
  if (const auto position = copies_.find(view.buffer); position != copies_.end()) {
    const Instruction copy = program_.instructions[position->second];
    // One transpose, whose source is then rounded as it is made.
    const View& from = copy.operands[0];
    if (copy.operands.size() == 1 && from.dtype == view.dtype && !copies_.contains(from.buffer) &&
        program_.buffers[from.buffer].bytes == program_.buffers[view.buffer].bytes) {
      add_copy(copy, twin, [&](const View& part) { return converted(part, dtype, false, origin); });
      return twin;
    }
  }
  add(cast_of(dense_view(view.buffer, view.dtype, all), twin, origin));
  return twin;
}

}  // namespace weft::gpu
