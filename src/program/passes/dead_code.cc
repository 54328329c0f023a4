#include <algorithm>

#include "program/ir/program.h"
#include "program/passes/passes.h"

namespace weft {
namespace {

void trim_map(Instruction& instruction, Map& map, const std::vector<bool>& is_read) {
  std::vector<bool> is_live(map.steps.size());
  bool has_dead_result = false;
  for (std::size_t i = 0; i < map.stored.size(); ++i) {
    if (is_read[instruction.results[i].buffer]) is_live[map.stored[i]] = true;
    has_dead_result |= !is_read[instruction.results[i].buffer];
  }
  for (std::size_t i = map.steps.size(); i-- > 0;) {
    if (!is_live[i]) continue;
    const Map::Step& step = map.steps[i];
    for (int k = 0; k < step.step_arguments(); ++k) is_live[step.arguments[k]] = true;
  }

  if (!has_dead_result && std::find(is_live.begin(), is_live.end(), false) == is_live.end()) return;

  std::vector<int> renumbered(map.steps.size());
  std::vector<Map::Step> steps;
  std::vector<View> operands;
  for (std::size_t i = 0; i < map.steps.size(); ++i) {
    if (!is_live[i]) continue;
    Map::Step step = map.steps[i];
    for (int k = 0; k < step.step_arguments(); ++k)
      step.arguments[k] = renumbered[step.arguments[k]];
    if (step.action == Map::Action::load) {
      operands.push_back(instruction.operands[step.arguments[0]]);
      step.arguments[0] = static_cast<int>(operands.size()) - 1;
    }
    renumbered[i] = static_cast<int>(steps.size());
    steps.push_back(step);
  }
  std::vector<View> results;
  std::vector<int> stored;
  for (std::size_t i = 0; i < map.stored.size(); ++i) {
    if (!is_read[instruction.results[i].buffer]) continue;
    results.push_back(std::move(instruction.results[i]));
    stored.push_back(renumbered[map.stored[i]]);
  }
  map.steps = std::move(steps);
  map.stored = std::move(stored);
  instruction.operands = std::move(operands);
  instruction.results = std::move(results);
}

}  // namespace

void remove_dead_code(Program& program) {
  std::vector<bool> is_read;
  for (const Buffer& buffer : program.buffers)
    is_read.push_back(buffer.kind != Buffer::Kind::temporary);

  std::vector<Instruction> kept;
  kept.reserve(program.instructions.size());
  for (std::size_t i = program.instructions.size(); i-- > 0;) {
    Instruction& instruction = program.instructions[i];
    const auto is_needed = [&](const View& result) -> bool { return is_read[result.buffer]; };
    if (!instruction.results.empty() && std::ranges::none_of(instruction.results, is_needed))
      continue;
    if (auto* map = std::get_if<Map>(&instruction.primitive)) trim_map(instruction, *map, is_read);
    for (const View& operand : instruction.operands) is_read[operand.buffer] = true;
    kept.push_back(std::move(instruction));
  }
  std::ranges::reverse(kept);
  program.instructions = std::move(kept);
}

}  // namespace weft
