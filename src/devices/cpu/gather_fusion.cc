#include <algorithm>

#include "devices/cpu/map/plan.h"
#include "devices/cpu/operation.h"
#include "devices/cpu/simd/mixing.h"
#include "program/ir/trace.h"
#include "program/passes/hoisting.h"
#include "program/passes/passes.h"

namespace weft::cpu {
namespace {

constexpr int none = -1;
// A smaller result stays in the cache anyway.
constexpr std::size_t min_bytes = 1 << 18;

bool updates_inputs(const Program& program) {
  return std::ranges::any_of(program.instructions, [&](const Instruction& instruction) {
    return !instruction.results.empty() &&
           program.buffers[instruction.results[0].buffer].kind == Buffer::Kind::input;
  });
}

}  // namespace

void fuse_gathers(Program& program) {
  // A bad index must fail before any update, and a table be read before its own.
  if (updates_inputs(program)) return;
  std::vector<int> gathers(program.buffers.size(), none), reads(program.buffers.size());
  bool has_gather = false;
  for (int i = 0; i < std::ssize(program.instructions); ++i) {
    const Instruction& instruction = program.instructions[i];
    for (const View& operand : instruction.operands) ++reads[operand.buffer];
    if (!std::holds_alternative<Gather>(instruction.primitive) ||
        program.buffers[instruction.results[0].buffer].bytes < min_bytes)
      continue;
    gathers[instruction.results[0].buffer] = i;
    has_gather = true;
  }
  if (!has_gather) return;

  const std::vector<bool> is_steady = find_steady_buffers(program);
  for (Instruction& instruction : program.instructions) {
    const Map* map = std::get_if<Map>(&instruction.primitive);
    if (!map) continue;
    const Work work(program, instruction);
    std::vector<int> indices(instruction.operands.size(), none);
    for (const Map::Step& step : map->steps) {
      if (step.action != Map::Action::load || indices[step.arguments[0]] != none) continue;
      const View operand = instruction.operands[step.arguments[0]];
      if (gathers[operand.buffer] == none || reads[operand.buffer] > 1 ||
          is_steady[operand.buffer] || !program.is_whole(operand))
        continue;
      const std::vector<View>& sources = program.instructions[gathers[operand.buffer]].operands;
      if (sources[0].dtype != operand.dtype) continue;
      const int origin = program.instructions[gathers[operand.buffer]].origin;
      // A bad index is the only way for it to fail, and it can blame only one node.
      if (indices.size() < instruction.operands.size() && origin != instruction.origin) continue;
      instruction.origin = origin;
      instruction.operands[step.arguments[0]] = sources[0];
      indices[step.arguments[0]] = static_cast<int>(instruction.operands.size());
      instruction.operands.push_back(sources[1]);
    }
    if (indices.size() == instruction.operands.size()) continue;
    const auto compile = [source = GatheringMap{*map, indices}](const Site& site,
                                                                const EpiloguePlan&) {
      const bool has_one_result =
          source.map.stored == std::vector{int(source.map.steps.size()) - 1};
      const std::optional<RowMix> mix = has_one_result ? as_row_mix(source, site) : std::nullopt;
      return mix ? compile_row_mix(*mix, site)
                 : compile_map(MapPlan(source.map, site, source.indices));
    };
    Operation fused{{"gather+map", work.flops}, compile};
    fused.form = GatheringMap{*map, indices};
    instruction.primitive = Native{std::make_shared<Operation>(std::move(fused))};
  }
  remove_dead_code(program);
}

}  // namespace weft::cpu
