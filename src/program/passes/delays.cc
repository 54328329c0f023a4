#include "program/passes/delays.h"

#include <algorithm>

namespace weft {
namespace {

// A shortcut around a few products, or a value that fits a core's cache, is not worth another pass.
constexpr int max_free_products = 4;
constexpr std::size_t max_free_bytes = 1 << 17;

bool is_product(const Primitive& primitive) {
  if (const auto* native = std::get_if<Native>(&primitive)) return native->operation->flops > 0;
  return std::holds_alternative<Matmul>(primitive) || std::holds_alternative<Conv>(primitive) ||
         std::holds_alternative<Attend>(primitive) ||
         std::holds_alternative<QuantizedProduct>(primitive);
}

}  // namespace

Delays::Delays(const Program& program)
    : program_(program), last_read_(program.buffers.size()), products_before_{0} {
  for (int i = 0; i < std::ssize(program.instructions); ++i) {
    for (const View& operand : program.instructions[i].operands) last_read_[operand.buffer] = i;
    products_before_.push_back(products_before_.back() +
                               is_product(program.instructions[i].primitive));
  }
}

bool Delays::wastes_memory(const Instruction& instruction, int from, int to) const {
  const auto is_far = [&](int position) {
    return products_before_[to] - products_before_[position + 1] > max_free_products;
  };
  if (!is_far(from)) return false;
  std::size_t held = 0, spared = max_free_bytes;
  const std::vector<View>& operands = instruction.operands;
  for (auto operand = operands.begin(); operand != operands.end(); ++operand) {
    const Buffer& buffer = program_.buffers[operand->buffer];
    if (buffer.kind == Buffer::Kind::temporary &&
        std::size_t(operand->buffer) < last_read_.size() && is_far(last_read_[operand->buffer]) &&
        std::ranges::find(operands, operand->buffer, &View::buffer) == operand)
      held += buffer.bytes;
  }
  for (const View& result : instruction.results) spared += program_.buffers[result.buffer].bytes;
  return held > spared;
}

}  // namespace weft
