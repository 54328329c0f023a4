#include <algorithm>

#include "program/passes/delays.h"
#include "program/passes/hoisting.h"
#include "program/passes/merge_maps.h"
#include "program/passes/passes.h"

namespace weft {
namespace {

// Takes the instructions in order. A map is open while nothing has read its results, and so it can
// still move down into a map that does.
class Fusion {
 public:
  explicit Fusion(Program& program)
      : instructions_(program.instructions),
        delays_(program),
        is_steady_(find_steady_buffers(program)),
        writer_(program.buffers.size(), none),
        is_open_(instructions_.size()),
        is_absorbed_(instructions_.size()) {}

  void run() {
    for (int i = 0; i < std::ssize(instructions_); ++i) add(i);
    std::vector<Instruction> kept;
    kept.reserve(instructions_.size());
    for (std::size_t i = 0; i < instructions_.size(); ++i) {
      if (!is_absorbed_[i]) kept.push_back(std::move(instructions_[i]));
    }
    instructions_ = std::move(kept);
  }

 private:
  static constexpr int none = -1;

  Map* map_at(int position) { return std::get_if<Map>(&instructions_[position].primitive); }

  // The latest first.
  std::vector<int> producers(int position) const {
    std::vector<int> found;
    for (const View& operand : instructions_[position].operands) {
      if (writer_[operand.buffer] != none) found.push_back(writer_[operand.buffer]);
    }
    std::ranges::sort(found, std::greater());
    found.erase(std::unique(found.begin(), found.end()), found.end());
    return found;
  }

  bool merge(int producer, int consumer, int position) {
    const auto is_steady = [&](int i) -> bool {
      return is_steady_[instructions_[i].results[0].buffer];
    };
    if (is_steady(producer) != is_steady(consumer)) return false;
    std::optional<Instruction> merged =
        merge_maps(instructions_[producer], instructions_[consumer]);
    if (!merged) return false;
    const int vacated = position == producer ? consumer : producer;
    instructions_[position] = std::move(*merged);
    instructions_[vacated] = {};
    is_absorbed_[vacated] = true;
    return true;
  }

  // A reduction, such as a bias's gradient, can instead move up into the map that it reads.
  bool moves_up(int position) {
    const std::vector<int> sources = producers(position);
    if (sources.empty() || !map_at(sources[0]) || map_at(position)->is_flat()) return false;
    if (!merge(sources[0], position, sources[0])) return false;
    for (const int source : sources) is_open_[source] = false;
    for (const View& result : instructions_[sources[0]].results)
      writer_[result.buffer] = sources[0];
    return true;
  }

  void add(int position) {
    if (map_at(position)) {
      for (View& operand : instructions_[position].operands)
        operand = collapsed(std::move(operand));
      bool has_grown = false;
      for (const int producer : producers(position)) {
        if (is_open_[producer] &&
            !delays_.wastes_memory(instructions_[producer], producer, position))
          has_grown |= merge(producer, position, position);
      }
      if (!has_grown && moves_up(position)) return;
      is_open_[position] = true;
    }
    for (const int producer : producers(position)) is_open_[producer] = false;
    for (const View& result : instructions_[position].results) writer_[result.buffer] = position;
  }

  std::vector<Instruction>& instructions_;
  const Delays delays_;
  std::vector<bool> is_steady_;
  std::vector<int> writer_;
  std::vector<bool> is_open_;
  std::vector<bool> is_absorbed_;
};

}  // namespace

void fuse_maps(Program& program) {
  Fusion(program).run();
  remove_dead_code(program);
}

}  // namespace weft
