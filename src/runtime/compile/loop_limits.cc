#include "runtime/compile/loop_limits.h"

#include <algorithm>

#include "program/ir/duration.h"
#include "program/passes/hoisting.h"

namespace weft {
namespace {

bool is_in_loop(const Instruction& instruction, std::span<const Node* const> nodes) {
  return nodes[instruction.origin]->owner != nodes[0]->owner;
}

}  // namespace

bool loops_are_brief(const Program& program, std::span<const Node* const> nodes) {
  constexpr double max_nanoseconds = 1e9;
  double nanoseconds = 0;
  for (const Instruction& instruction : program.instructions) {
    if (is_in_loop(instruction, nodes)) nanoseconds += rough_nanoseconds(program, instruction);
  }
  return nanoseconds <= max_nanoseconds;
}

bool loops_suit_hoisting(const Program& program, std::span<const Node* const> nodes) {
  constexpr int max_depth = 16;
  const std::vector<bool> is_steady = find_steady_buffers(program);
  std::vector<int> depths(program.buffers.size());
  std::size_t kept = 0, weights = 0;
  for (const Buffer& buffer : program.buffers) {
    if (buffer.is_steady || buffer.kind == Buffer::Kind::constant) weights += buffer.bytes;
  }
  for (const Instruction& instruction : program.instructions) {
    if (!is_in_loop(instruction, nodes) || instruction.results.empty() ||
        !is_steady[instruction.results[0].buffer])
      continue;
    int depth = 1;
    for (const View& operand : instruction.operands)
      depth = std::max(depth, depths[operand.buffer] + 1);
    if (depth > max_depth) return false;
    for (const View& result : instruction.results) {
      depths[result.buffer] = depth;
      kept += result.count() * size_of(result.dtype);
    }
  }
  return kept <= 8 * weights + (16 << 20);
}

}  // namespace weft
