#include "program/passes/narrow_values.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <utility>

#include "program/passes/hoisting.h"
#include "program/passes/passes.h"

namespace weft {
namespace {

// The function of a map that has only one.
std::optional<Fn> function_of(const Instruction& instruction) {
  const Map* map = std::get_if<Map>(&instruction.primitive);
  if (!map || map->steps.size() != instruction.operands.size() + 1 ||
      map->steps.back().action != Map::Action::apply)
    return std::nullopt;
  return map->steps.back().fn;
}

bool widens(const Instruction& instruction) {
  if (function_of(instruction) != Fn::cast) return false;
  const DType from = instruction.operands[0].dtype;
  return from != boolean && size_of(from) <= 2 && is_dense(instruction.operands[0]) &&
         size_of(instruction.results[0].dtype) > size_of(from);
}

bool narrows(const Instruction& instruction) {
  return function_of(instruction) == Fn::cast && instruction.operands[0].dtype == f32 &&
         instruction.results[0].dtype == bf16 && is_dense(instruction.operands[0]);
}

void narrow_early(Program& program) {
  std::vector<Instruction> originals = std::exchange(program.instructions, {});
  // Those that follow each instruction, and the position of each buffer's writer.
  std::vector<std::vector<int>> moved(originals.size());
  std::vector<int> writer(program.buffers.size(), -1), staying;
  absl::flat_hash_map<View, int> narrow_buffer;
  absl::flat_hash_map<int, int> replacement;
  for (int i = 0; i < std::ssize(originals); ++i) {
    Instruction& instruction = originals[i];
    for (View& operand : instruction.operands) {
      const auto found = replacement.find(operand.buffer);
      if (found != replacement.end()) operand.buffer = found->second;
    }
    int place = i;
    if (narrows(instruction)) {
      const View source = collapsed(instruction.operands[0]);
      const int result = instruction.results[0].buffer;
      const auto [found, is_new] = narrow_buffer.try_emplace(source, result);
      if (!is_new) {
        replacement[result] = found->second;
        continue;
      }
      if (writer[source.buffer] >= 0 && program.is_whole(source)) place = writer[source.buffer];
    }
    (place == i ? staying : moved[place]).push_back(i);
    for (const View& result : instruction.results) {
      if (program.buffers[result.buffer].kind == Buffer::Kind::temporary)
        writer[result.buffer] = place;
    }
  }
  for (const int i : staying) {
    program.instructions.push_back(std::move(originals[i]));
    for (const int cast : moved[i]) program.instructions.push_back(std::move(originals[cast]));
  }
}

class Repeater {
 public:
  explicit Repeater(Program& program)
      : program_(program), is_steady_(find_steady_buffers(program)) {}

  void run() {
    for (Instruction& instruction : std::exchange(program_.instructions, {})) {
      if (!std::holds_alternative<Map>(instruction.primitive)) {
        ++run_;
      } else if (const std::optional<int> steps_left = steps_left_after(instruction)) {
        widenings_[instruction.results[0].buffer] = {instruction, *steps_left};
      } else {
        repeat_operands(instruction);
      }
      program_.instructions.push_back(std::move(instruction));
    }
  }

 private:
  struct Widening {
    Instruction instruction;
    // How many more of the steps that dequantise may follow it.
    int steps_left;
    // The buffer of its latest repeat, and the run of maps that has it.
    int repeat = 0, run = -1;
  };

  Widening* widening_of(const View& operand) {
    const auto found = widenings_.find(operand.buffer);
    return found != widenings_.end() && program_.is_whole(operand) ? &found->second : nullptr;
  }

  // Nothing unless it is part of a widening.
  std::optional<int> steps_left_after(const Instruction& instruction) {
    const std::vector<View>& in = instruction.operands;
    if (is_steady_[instruction.results[0].buffer]) return std::nullopt;
    // Bytes may have a zero taken off, and be scaled.
    if (widens(instruction)) return size_of(in[0].dtype) == 1 ? 2 : 0;
    const std::optional<Fn> fn = function_of(instruction);
    const Widening* before = fn == Fn::sub || fn == Fn::mul ? widening_of(in[0]) : nullptr;
    if (!before || before->steps_left == 0 || is_dense(in[1])) return std::nullopt;
    return before->steps_left - 1;
  }

  void repeat_operands(Instruction& instruction) {
    for (View& operand : instruction.operands) {
      Widening* const widening = widening_of(operand);
      if (!widening) continue;
      if (std::exchange(widening->run, run_) != run_) {
        Instruction repeat = widening->instruction;
        repeat_operands(repeat);
        program_.buffers.push_back({.bytes = program_.buffers[operand.buffer].bytes});
        repeat.results[0].buffer = widening->repeat = int(program_.buffers.size()) - 1;
        program_.instructions.push_back(std::move(repeat));
      }
      operand.buffer = widening->repeat;
    }
  }

  Program& program_;
  const std::vector<bool> is_steady_;
  // By the buffer of each one's result.
  absl::flat_hash_map<int, Widening> widenings_;
  int run_ = 0;
};

}  // namespace

void keep_values_narrow(Program& program) {
  if (std::ranges::any_of(program.instructions, narrows)) narrow_early(program);
  if (std::ranges::none_of(program.instructions, widens)) return;
  Repeater(program).run();
  remove_dead_code(program);
}

}  // namespace weft
