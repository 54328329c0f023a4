#include "devices/cpu/map/plan.h"
#include "devices/cpu/operation.h"
#include "devices/cpu/scattering.h"
#include "devices/cpu/simd/mixing.h"
#include "program/ir/trace.h"
#include "program/passes/hoisting.h"
#include "program/passes/passes.h"

namespace weft::cpu {
namespace {

// Smaller updates stay in the cache anyway.
constexpr std::size_t min_bytes = 1 << 20;

// With operands that come after a scatter's base and indices.
std::optional<GatheringMap> as_source(const Instruction& instruction) {
  const Operation* const operation = operation_of(instruction);
  const auto* const gathering = operation ? std::get_if<GatheringMap>(&operation->form) : nullptr;
  const auto* map = std::get_if<Map>(&instruction.primitive);
  Map copy;
  if (std::holds_alternative<Copy>(instruction.primitive) && instruction.operands.size() == 1 &&
      is_dense(instruction.results[0])) {
    copy = {1, instruction.operands[0].count(), {{.dtype = instruction.operands[0].dtype}}, {0}};
    map = &copy;
  }
  if (!gathering && !map) return std::nullopt;
  GatheringMap source =
      map ? GatheringMap{*map, std::vector(instruction.operands.size(), -1)} : *gathering;
  if (!source.map.is_flat() || source.map.stored != std::vector{int(source.map.steps.size()) - 1})
    return std::nullopt;
  source.map.stored.clear();
  for (Map::Step& step : source.map.steps)
    step.arguments[0] += step.action == Map::Action::load ? 2 : 0;
  for (int& operand : source.indices) operand += operand >= 0 ? 2 : 0;
  source.indices.insert(source.indices.begin(), 2, -1);
  return source;
}

Kernel compile_fused(const GatheringMap& source, const Scatter& scatter, const Site& site) {
  const Scattering scattering(scatter, site);
  if (const std::optional<RowMix> mix = as_row_mix(source, site);
      mix && scatter.combine == Fn::add && mix->taps.size() == 1 &&
      mix->is_inside == RowMix::none && mix->taps[0].is_skipped == RowMix::none) {
    const View& table = site.operand(mix->taps[0].table);
    if (table.dtype == f32 && table.dims[3] == scattering.inner())
      return compile_scattered_row_mix(*mix, scatter, site);
  }
  const MapPlan plan(source.map, site, source.indices, scattering.inner());
  const auto run = [=](const Frame& frame) {
    for (const Gathering& gathering : plan.gatherings) gathering.check(frame);
    const int64_t rows = plan.tile_columns / scattering.inner();
    const auto count_of = [&](int64_t tile) {
      return std::min(rows, scattering.count() - tile * rows);
    };
    scattering.run(frame, [&](const Scattering::Share& share) {
      stream_map(
          plan, frame, share.thread, share.begin / rows, ceil_div(share.end, rows),
          [&](int64_t tile) { return scattering.concerns(share, tile * rows, count_of(tile)); },
          [&](int64_t tile, const void* updates) {
            scattering.apply(share, tile * rows, count_of(tile), updates);
          });
    });
  };
  return {run, scattering.scratch_bytes(), plan.register_bytes};
}

}  // namespace

void fuse_scatters(Program& program) {
  const auto has_many_updates = [&](const Instruction& instruction) {
    return std::holds_alternative<Scatter>(instruction.primitive) &&
           program.buffers[instruction.operands[2].buffer].bytes >= min_bytes &&
           instruction.results[0].dims[1] <= Map::max_short_row;
  };
  if (std::ranges::none_of(program.instructions, has_many_updates)) return;
  std::vector<const Instruction*> writers(program.buffers.size());
  std::vector<int> reads(program.buffers.size());
  for (const Instruction& instruction : program.instructions) {
    for (const View& operand : instruction.operands) ++reads[operand.buffer];
    for (const View& result : instruction.results) writers[result.buffer] = &instruction;
  }
  const std::vector<bool> is_steady = find_steady_buffers(program);
  for (Instruction& instruction : program.instructions) {
    if (!has_many_updates(instruction)) continue;
    const View updates = instruction.operands[2];
    const Instruction* const writer = writers[updates.buffer];
    if (!writer || reads[updates.buffer] > 1 || is_steady[updates.buffer] ||
        !program.is_whole(updates) || !program.is_whole(writer->results[0]) ||
        writer->results[0].dtype != updates.dtype)
      continue;
    const std::optional<GatheringMap> source = as_source(*writer);
    // It can blame only one node for a bad index.
    if (!source || (operation_of(*writer) && writer->origin != instruction.origin)) continue;
    const Work work(program, *writer);
    const Operation fused{
        {.name = work.name + "+scatter", .flops = work.flops, .starts_as_first_operand = true},
        [source = *source, scatter = std::get<Scatter>(instruction.primitive)](
            const Site& site, const EpiloguePlan&) {
          return compile_fused(source, scatter, site);
        }};
    instruction.primitive = Native{std::make_shared<Operation>(fused)};
    instruction.operands.pop_back();
    instruction.operands.insert(instruction.operands.end(), writer->operands.begin(),
                                writer->operands.end());
  }
  remove_dead_code(program);
}

}  // namespace weft::cpu
