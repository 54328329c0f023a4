#include <utility>

#include "devices/cpu/conv/convolutions.h"
#include "devices/cpu/simd/dots.h"
#include "program/passes/hoisting.h"

namespace weft::cpu {

void choose_algorithms(Program& program, bool optimizes) {
  const std::vector<bool> is_steady = find_steady_buffers(program);
  std::vector<Instruction> originals = std::exchange(program.instructions, {});
  absl::flat_hash_map<View, int> uses;
  for (const Instruction& instruction : originals) {
    if (std::holds_alternative<Matmul>(instruction.primitive)) ++uses[instruction.operands[1]];
  }
  // Weights are packed only once, which pays unless they are a single column.
  const auto stays_as_dots = [&](const Instruction& product) {
    const View &a = product.operands[0], &b = product.operands[1];
    return suits_dots(a, b) && (b.dims.back() == 1 || (!is_steady[b.buffer] && uses[b] <= 2));
  };
  Rewriter rewriter(program);
  for (Instruction& instruction : originals) {
    rewriter.set_origin(instruction.origin);
    if (optimizes && std::holds_alternative<Matmul>(instruction.primitive) &&
        instruction.results[0].dtype == f32 && !stays_as_dots(instruction)) {
      const View &a = instruction.operands[0], &b = instruction.operands[1];
      const int batch_axes = static_cast<int>(a.dims.size()) - 2;
      const bool is_reused = is_steady[b.buffer] || uses[b] > 2 ||
                             (a.dims[0] > 2 * max_band_rows && b.count() <= 1 << 24);
      rewriter.multiply("matmul",
                        {.batch_axes = batch_axes, .is_packed = batch_axes == 0 && is_reused}, a, b,
                        instruction.results[0]);
    } else if (!std::holds_alternative<Conv>(instruction.primitive) ||
               !add_convolution(rewriter, instruction, optimizes)) {
      program.instructions.push_back(std::move(instruction));
    }
  }
}

}  // namespace weft::cpu
