#include "program/passes/merge_maps.h"

#include <algorithm>

namespace weft {
namespace {

// Bounds the work of each merge, and the tiles that a device holds at once.
constexpr std::size_t max_steps = 96;

using Action = Map::Action;
using Extent = Map::Extent;

bool is_spread(const View& view, const Map& map) {
  const View runs = collapsed(view);
  if (map.rows == 1) return runs.dims == Axes{map.columns} && runs.strides == Axes{0};
  return runs.dims == Axes{map.rows, map.columns} && runs.strides == Axes{1, 0};
}

class Merger {
 public:
  explicit Merger(const Instruction& producer)
      : merged_(producer),
        map_(std::get<Map>(merged_.primitive)),
        produced_(producer.results.size()) {}

  std::optional<Instruction> append(const Instruction& consumer) && {
    const Map& added = std::get<Map>(consumer.primitive);
    const bool is_per_row = added.count() != map_.count();
    if (!added.is_flat()) {
      map_.rows = added.rows;
      map_.columns = added.columns;
    }
    std::vector<int> renumbered;
    for (Map::Step step : added.steps) {
      if (is_per_row) step.extent = Extent::row;
      for (int k = 0; k < step.step_arguments(); ++k)
        step.arguments[k] = renumbered[step.arguments[k]];
      const std::optional<int> number = step.action == Action::load
                                            ? load(step, consumer.operands[step.arguments[0]])
                                            : add(step);
      if (!number) return std::nullopt;
      renumbered.push_back(*number);
    }
    for (const int step : added.stored) map_.stored.push_back(renumbered[step]);
    merged_.results.insert(merged_.results.end(), consumer.results.begin(), consumer.results.end());
    return std::move(merged_);
  }

 private:
  int add(const Map::Step& step) {
    const auto found = std::ranges::find(map_.steps, step);
    if (found != map_.steps.end()) return static_cast<int>(found - map_.steps.begin());
    map_.steps.push_back(step);
    return static_cast<int>(map_.steps.size()) - 1;
  }

  std::optional<int> load(Map::Step step, const View& operand) {
    for (std::size_t i = 0; i < produced_; ++i) {
      if (merged_.results[i].buffer == operand.buffer)
        return forward(map_.stored[i], step, operand);
    }
    View runs = collapsed(operand);
    const auto found = std::ranges::find(merged_.operands, runs);
    step.arguments = {static_cast<int>(found - merged_.operands.begin())};
    if (found == merged_.operands.end()) merged_.operands.push_back(std::move(runs));
    return add(step);
  }

  // The step that stands for a load of what `source` stores.
  std::optional<int> forward(int source, const Map::Step& load, const View& operand) {
    const Map::Step held = map_.steps[source];
    if (held.dtype != operand.dtype || operand.offset != 0 || held.extent == Extent::column)
      return std::nullopt;
    if (held.extent == Extent::row && map_.columns > Map::max_short_row) return std::nullopt;
    if (held.extent == load.extent) return is_dense(operand) ? std::optional(source) : std::nullopt;
    if (held.extent != Extent::row || !is_spread(operand, map_)) return std::nullopt;
    return add({Action::spread, Extent::cell, held.dtype, Fn::cast, {source}});
  }

  Instruction merged_;
  Map& map_;
  std::size_t produced_;
};

bool have_one_table(const Map& producer, const Map& consumer) {
  if (producer.count() != consumer.count())
    return consumer.is_flat() && !producer.is_flat() && consumer.count() == producer.rows;
  return producer.is_flat() || consumer.is_flat() || producer.rows == consumer.rows;
}

}  // namespace

std::optional<Instruction> merge_maps(const Instruction& producer, const Instruction& consumer) {
  const Map& first = std::get<Map>(producer.primitive);
  const Map& second = std::get<Map>(consumer.primitive);
  if (first.steps.size() + second.steps.size() > max_steps || !have_one_table(first, second))
    return std::nullopt;
  return Merger(producer).append(consumer);
}

}  // namespace weft
