#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

#include "devices/gpu/codegen/contraction.h"
#include "devices/gpu/libraries/libraries.h"
#include "devices/gpu/specialize/composition.h"
#include "devices/gpu/specialize/specialize.h"
#include "program/ir/trace.h"
#include "program/passes/hoisting.h"

namespace weft::gpu {
namespace {

constexpr int none = -1;
// A sector of memory: shorter runs are better left to a transposing kernel.
constexpr int64_t min_stored_run = 8;

// A map whose only reductions are to columns, of cells that it stores, as a flat map and those
// reductions. Nothing waits for a bias's gradient, so it need not hold up the cells.
std::optional<std::pair<Instruction, Instruction>> split_off_columns(const Instruction& whole) {
  const Map& map = std::get<Map>(whole.primitive);
  Map cells{.columns = map.count()}, columns{map.rows, map.columns};
  Instruction flat{{}, whole.operands, {}, whole.origin}, rest{{}, {}, {}, whole.origin};
  std::vector<int> renumbered;
  for (Map::Step step : map.steps) {
    if (step.extent == Map::Extent::row) return std::nullopt;
    renumbered.push_back(int(cells.steps.size()));
    for (int k = 0; k < step.step_arguments(); ++k)
      step.arguments[k] = renumbered[step.arguments[k]];
    if (step.extent == Map::Extent::cell) cells.steps.push_back(step);
  }
  for (std::size_t i = 0; i < map.stored.size(); ++i) {
    Map::Step step = map.steps[map.stored[i]];
    if (step.extent == Map::Extent::cell) {
      cells.stored.push_back(renumbered[map.stored[i]]);
      flat.results.push_back(whole.results[i]);
      continue;
    }
    const auto source = std::ranges::find(map.stored, step.arguments[0]);
    if (source == map.stored.end()) return std::nullopt;
    step.arguments = {int(columns.steps.size())};
    columns.steps.push_back({.dtype = step.dtype, .arguments = {int(rest.operands.size())}});
    columns.stored.push_back(int(columns.steps.size()));
    columns.steps.push_back(step);
    rest.operands.push_back(whole.results[source - map.stored.begin()]);
    rest.results.push_back(whole.results[i]);
  }
  flat.primitive = std::move(cells);
  rest.primitive = std::move(columns);
  return std::pair(std::move(flat), std::move(rest));
}

// The same copy, with its axes in the order of the source's memory.
void sort_axes(View& from, View& to) {
  const View source = from, target = to;
  std::vector<std::size_t> axes(from.dims.size());
  std::iota(axes.begin(), axes.end(), 0);
  std::ranges::stable_sort(axes, std::greater(), [&](std::size_t i) { return source.strides[i]; });
  for (std::size_t i = 0; i < axes.size(); ++i) {
    from.dims[i] = to.dims[i] = source.dims[axes[i]];
    from.strides[i] = source.strides[axes[i]];
    to.strides[i] = target.strides[axes[i]];
  }
}

class EpilogueFusion {
 public:
  EpilogueFusion(Program& program, const Target& target)
      : program_(program),
        target_(target),
        is_steady_(find_steady_buffers(program)),
        readers_(program.buffers.size()),
        writer_(program.buffers.size(), none),
        is_update_(program.buffers.size()) {
    for (const Instruction& instruction : program.instructions) {
      std::set<int> read;
      for (const View& operand : instruction.operands) read.insert(operand.buffer);
      for (const int buffer : read) {
        ++readers_[buffer];
        if (!instruction.results.empty() && is_in(Buffer::Kind::input, instruction.results[0]))
          is_update_[buffer] = true;
      }
    }
  }

  void run() {
    for (Instruction& instruction : std::exchange(program_.instructions, {})) {
      const Primitive& primitive = instruction.primitive;
      if (std::holds_alternative<Map>(primitive) && absorb_map(instruction)) continue;
      if (std::holds_alternative<Copy>(primitive) && absorb_copy(instruction)) continue;
      if ((std::holds_alternative<Matmul>(primitive) || std::holds_alternative<Conv>(primitive)) &&
          !suits_library(instruction, target_)) {
        Contraction contraction = Contraction::of(instruction);
        contraction.flops = Work(program_, instruction).flops;
        instruction.primitive = Native{std::make_shared<Contraction>(std::move(contraction))};
      }
      append(std::move(instruction));
    }
    std::erase_if(program_.instructions, [](const Instruction& instruction) {
      return std::holds_alternative<Map>(instruction.primitive) && instruction.results.empty();
    });
  }

 private:
  bool is_in(Buffer::Kind kind, const View& view) const {
    return program_.buffers[view.buffer].kind == kind;
  }

  void append(Instruction instruction) {
    if (contraction_of(instruction)) {
      for (const View& result : instruction.results)
        writer_[result.buffer] = int(program_.instructions.size());
    }
    program_.instructions.push_back(std::move(instruction));
  }

  // The contraction moves down to the map, where its new operands are ready. An update stays a
  // map, which can work in place.
  bool absorb_map(const Instruction& map) {
    std::set<int, std::greater<>> producers;
    for (const View& operand : map.operands) {
      if (writer_[operand.buffer] != none && readers_[operand.buffer] == 1 &&
          is_steady_[operand.buffer] == is_steady_[map.results[0].buffer])
        producers.insert(writer_[operand.buffer]);
    }
    const auto is_update = [&](const View& result) -> bool { return is_update_[result.buffer]; };
    if (producers.empty() || std::ranges::any_of(map.results, is_update)) return false;
    const auto parts = split_off_columns(map);
    if (!parts) return false;
    for (const int position : producers) {
      Instruction& producer = program_.instructions[position];
      if (producer.results.size() > 1 || !program_.is_whole(producer.results[0])) continue;
      std::optional<Instruction> fused = compose(producer, parts->first);
      if (!fused) continue;
      // Two readers of a buffer have become one, but counting both only forgoes a fusion.
      producer = {};
      append(std::move(*fused));
      for (const View& reduced : parts->second.operands) ++readers_[reduced.buffer];
      if (!parts->second.results.empty()) append(parts->second);
      return true;
    }
    return false;
  }

  // A transpose or a concatenation of one contraction's results becomes the strides of its stores.
  bool absorb_copy(const Instruction& copy) {
    const int position = writer_[copy.operands[0].buffer], target = copy.results[0].buffer;
    if (position == none || !is_in(Buffer::Kind::temporary, copy.results[0]) ||
        is_steady_[target] != is_steady_[copy.operands[0].buffer])
      return false;
    Instruction fused = program_.instructions[position];
    Contraction contraction = *contraction_of(fused);
    std::vector<int>& stored = contraction.epilogue.stored;
    std::size_t bytes = 0;
    for (std::size_t i = 0; i < copy.operands.size(); ++i) {
      View from = copy.operands[i], to = copy.results[i];
      sort_axes(from, to);
      to = collapsed(to);
      const auto source = std::ranges::find(fused.results, from.buffer, &View::buffer);
      if (source == fused.results.end() || !program_.is_whole(*source) ||
          !program_.is_whole(from) || from.dtype != source->dtype || to.strides.back() != 1 ||
          to.dims.back() < min_stored_run)
        return false;
      stored.push_back(stored[source - fused.results.begin()]);
      fused.results.push_back(to);
      bytes += to.count() * size_of(to.dtype);
    }
    // Parts that fill their buffer exactly cannot overlap.
    if (bytes != program_.buffers[target].bytes) return false;

    for (std::size_t i = stored.size(); i-- > 0;) {
      const int buffer = fused.results[i].buffer;
      if (readers_[buffer] > 1 || std::ranges::count(copy.operands, buffer, &View::buffer) == 0)
        continue;
      stored.erase(stored.begin() + std::ptrdiff_t(i));
      fused.results.erase(fused.results.begin() + std::ptrdiff_t(i));
    }
    fused.primitive = Native{std::make_shared<Contraction>(std::move(contraction))};
    program_.instructions[position] = std::move(fused);
    return true;
  }

  Program& program_;
  const Target& target_;
  // By buffer. Only contractions count as writers.
  std::vector<bool> is_steady_;
  std::vector<int> readers_, writer_;
  std::vector<bool> is_update_;
};

}  // namespace

void fuse_epilogues(Program& program, const Target& target) {
  EpilogueFusion(program, target).run();
}

}  // namespace weft::gpu
