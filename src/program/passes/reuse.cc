#include "program/passes/reuse.h"

#include <algorithm>
#include <utility>

namespace weft {
namespace {

struct Uses {
  int writes = 0;
  std::size_t last_read = 0;
  bool is_reused = false;
};

// Whether the instruction begins by copying all of its first operand to the start of its result.
bool starts_with_copy(const Program& program, const Instruction& instruction) {
  if (!std::holds_alternative<Copy>(instruction.primitive) &&
      !std::holds_alternative<Scatter>(instruction.primitive))
    return false;
  const View &from = instruction.operands[0], &to = instruction.results[0];
  return program.is_whole(from) && is_dense(to) && to.offset == 0 && from.dtype == to.dtype;
}

bool lies_after(const View& view, int64_t start) {
  return view.offset >= start &&
         std::ranges::none_of(view.strides, [](int64_t stride) { return stride < 0; });
}

}  // namespace

std::vector<Reuse> find_reuses(const Program& program) {
  std::vector<Uses> uses(program.buffers.size());
  for (std::size_t i = 0; i < program.instructions.size(); ++i) {
    const Instruction& instruction = program.instructions[i];
    for (const View& operand : instruction.operands) uses[operand.buffer].last_read = i;
    for (int last = -1; const View& result : instruction.results)
      uses[result.buffer].writes += std::exchange(last, result.buffer) != result.buffer;
  }
  std::vector<Reuse> reuses;
  for (std::size_t i = 0; i < program.instructions.size(); ++i) {
    const std::vector<View>&operands = program.instructions[i].operands,
          &results = program.instructions[i].results;
    if (!starts_with_copy(program, program.instructions[i])) continue;
    const int from = operands[0].buffer, to = results[0].buffer;
    if (program.buffers[from].kind != Buffer::Kind::input || uses[from].is_reused ||
        uses[from].writes > 0 || program.buffers[to].kind != Buffer::Kind::output ||
        uses[to].writes > 1)
      continue;
    const bool appends = std::holds_alternative<Copy>(program.instructions[i].primitive) &&
                         std::all_of(results.begin() + 1, results.end(), [&](const View& part) {
                           return lies_after(part, operands[0].count());
                         });
    const bool is_last_read =
        uses[from].last_read == i && std::ranges::count(operands, from, &View::buffer) == 1;
    if (!appends && !is_last_read) continue;
    uses[from].is_reused = true;
    reuses.push_back({program.buffers[from].place, program.buffers[to].place, appends});
  }
  return reuses;
}

}  // namespace weft
