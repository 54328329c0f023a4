#include <algorithm>
#include <deque>
#include <numeric>

#include "program/ir/program.h"
#include "program/passes/arena.h"
#include "program/passes/passes.h"

namespace weft {
namespace {

constexpr int never = -1;

struct Lifetimes {
  explicit Lifetimes(const Program& program)
      : first_write(program.buffers.size(), never), last_read(program.buffers.size(), never) {
    for (int i = 0; i < std::ssize(program.instructions); ++i) {
      const Instruction& instruction = program.instructions[i];
      if (std::holds_alternative<Check>(instruction.primitive)) checks.push_back(i);
      for (const View& operand : instruction.operands) last_read[operand.buffer] = i;
      for (const View& result : instruction.results) {
        if (first_write[result.buffer] == never) first_write[result.buffer] = i;
      }
    }
  }

  std::vector<int> first_write;
  std::vector<int> last_read;
  std::vector<int> checks;
};

// Finds the temporaries that can live in another buffer's memory, and renames them to it.
class Sharing {
 public:
  Sharing(Program& program, std::size_t slack_bytes)
      : program_(program),
        slack_bytes_(slack_bytes),
        lifetimes_(program),
        home_(program.buffers.size()) {
    std::iota(home_.begin(), home_.end(), 0);
  }

  void run() {
    // Updates first, since they are the larger.
    for (std::size_t i = program_.instructions.size(); i-- > 0;)
      write_directly(program_.instructions[i]);
    for (int i = 0; i < std::ssize(program_.instructions); ++i) reuse_operands(i);
    for (Instruction& instruction : program_.instructions) {
      for (View& view : instruction.operands) view.buffer = home_[view.buffer];
      for (View& view : instruction.results) view.buffer = home_[view.buffer];
    }
    std::erase_if(program_.instructions, [](const Instruction& instruction) {
      return std::holds_alternative<Copy>(instruction.primitive) &&
             instruction.results.size() == 1 &&
             instruction.operands[0].buffer == instruction.results[0].buffer;
    });
  }

 private:
  bool is_temporary(int buffer) const {
    return program_.buffers[buffer].kind == Buffer::Kind::temporary;
  }
  bool is_unplaced(int buffer) const { return is_temporary(buffer) && home_[buffer] == buffer; }

  // Whether the instruction may write the buffer `result` over the buffer `source`, which it reads.
  bool can_overwrite(const Instruction& instruction, int source, int result) const {
    const auto& results = instruction.results;
    const auto written = std::ranges::find(results, result, &View::buffer);
    if (!program_.is_whole(*written)) return false;
    const Map* map = std::get_if<Map>(&instruction.primitive);
    if (map && map->steps[map->stored[written - results.begin()]].extent != Map::Extent::cell)
      return false;
    const Native* native = std::get_if<Native>(&instruction.primitive);
    const bool takes_first = std::holds_alternative<Scatter>(instruction.primitive) ||
                             std::holds_alternative<Copy>(instruction.primitive) ||
                             (native && native->operation->starts_as_first_operand);
    for (std::size_t i = 0; i < instruction.operands.size(); ++i) {
      const View& operand = instruction.operands[i];
      if (operand.buffer != source) continue;
      const bool lines_up = program_.is_whole(operand) && operand.count() == written->count() &&
                            size_of(operand.dtype) == size_of(written->dtype);
      if (!lines_up || !(map || (takes_first && i == 0))) return false;
    }
    return true;
  }

  bool may_reuse(int position, int buffer) const {
    const bool is_map = std::holds_alternative<Map>(program_.instructions[position].primitive);
    return lifetimes_.last_read[buffer] == position &&
           !(is_map && program_.buffers[buffer].bytes <= slack_bytes_ / 4);
  }

  // For the copy to an output or an updated input, has its source computed there instead.
  void write_directly(const Instruction& instruction) {
    const Copy* copy = std::get_if<Copy>(&instruction.primitive);
    if (!copy || is_temporary(instruction.results[0].buffer)) return;
    if (!program_.is_whole(instruction.operands[0]) || !program_.is_whole(instruction.results[0]))
      return;
    const int target = instruction.results[0].buffer;
    const int last_check =
        copy->checks_before > 0 ? lifetimes_.checks[copy->checks_before - 1] : never;
    // A chain of scatters, as from several sparse updates, all works in the target.
    for (int source = instruction.operands[0].buffer; is_unplaced(source);) {
      const int position = lifetimes_.first_write[source], last_read = lifetimes_.last_read[target];
      const Instruction& writer = program_.instructions[position];
      if (position < last_check || position < last_read) return;
      if (position == last_read && !can_overwrite(writer, target, source)) return;
      home_[source] = target;
      // An update that began earlier could be left half done.
      if (std::holds_alternative<Map>(writer.primitive) &&
          program_.buffers[target].kind != Buffer::Kind::output)
        return;
      const auto base = std::ranges::find_if(writer.operands, [&](const View& operand) {
        return may_reuse(position, operand.buffer) && is_unplaced(operand.buffer) &&
               can_overwrite(writer, operand.buffer, source);
      });
      if (base == writer.operands.end()) return;
      source = base->buffer;
    }
  }

  // Memory that was just read is in cache.
  void reuse_operands(int position) {
    const Instruction& instruction = program_.instructions[position];
    const bool is_map = std::holds_alternative<Map>(instruction.primitive);
    const std::size_t candidates = is_map ? instruction.operands.size() : 1;
    for (std::size_t i = 0; i < std::min(candidates, instruction.operands.size()); ++i) {
      const int source = instruction.operands[i].buffer;
      if (!is_temporary(home_[source]) || !may_reuse(position, source)) continue;
      for (const View& result : instruction.results) {
        if (is_unplaced(result.buffer) && can_overwrite(instruction, source, result.buffer)) {
          home_[result.buffer] = home_[source];
          lifetimes_.last_read[source] = never;
          break;
        }
        if (!is_map) break;
      }
    }
  }

  Program& program_;
  std::size_t slack_bytes_;
  Lifetimes lifetimes_;
  std::vector<int> home_;
};

void place_temporaries(Program& program, std::size_t slack_bytes) {
  std::vector<int> last_use(program.buffers.size(), never);
  for (int i = 0; i < std::ssize(program.instructions); ++i) {
    for (const View& view : program.instructions[i].operands) last_use[view.buffer] = i;
    for (const View& view : program.instructions[i].results) last_use[view.buffer] = i;
  }
  Arena arena;
  std::deque<const Buffer*> resting;
  std::size_t resting_bytes = 0;
  std::vector<bool> is_held(program.buffers.size());
  for (int i = 0; i < std::ssize(program.instructions); ++i) {
    const Instruction& instruction = program.instructions[i];
    for (const View& result : instruction.results) {
      Buffer& buffer = program.buffers[result.buffer];
      if (buffer.kind != Buffer::Kind::temporary || is_held[result.buffer]) continue;
      buffer.place = arena.allocate(buffer.bytes);
      is_held[result.buffer] = true;
    }
    for (const auto* views : {&instruction.operands, &instruction.results}) {
      for (const View& view : *views) {
        if (!is_held[view.buffer] || last_use[view.buffer] != i) continue;
        resting_bytes += resting.emplace_back(&program.buffers[view.buffer])->bytes;
        is_held[view.buffer] = false;
      }
    }
    for (; resting_bytes > slack_bytes; resting.pop_front()) {
      arena.release(resting.front()->place, resting.front()->bytes);
      resting_bytes -= resting.front()->bytes;
    }
  }
  program.arena_bytes = arena.size();
}

}  // namespace

void plan_memory(Program& program, std::size_t slack_bytes) {
  Sharing(program, slack_bytes).run();
  place_temporaries(program, slack_bytes);
}

}  // namespace weft
