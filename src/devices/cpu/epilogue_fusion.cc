#include <algorithm>
#include <optional>
#include <utility>

#include "devices/cpu/operation.h"
#include "program/passes/delays.h"

namespace weft::cpu {
namespace {

constexpr int none = -1;

// Follows one load of a map through the steps that an epilogue can do in their place.
class Peeler {
 public:
  Peeler(Program& program, Instruction& producer, Instruction& consumer)
      : program_(program),
        producer_(producer),
        consumer_(consumer),
        map_(std::get<Map>(consumer.primitive)),
        operation_(*operation_of(producer)) {}

  // What must run before the producer goes to `preparations`. False if nothing could be moved.
  bool run(int load, std::vector<Instruction>& preparations) {
    int current = load;
    for (Stage stage = Stage::center; std::ranges::count(map_.stored, current) == 0;) {
      const int user = only_user(current);
      if (user == none || !absorb(map_.steps[user], current, stage, preparations)) break;
      current = user;
    }
    if (current == load) return false;
    producer_.primitive = Native{std::make_shared<Operation>(operation_)};

    View& result = producer_.results[0];
    if (const auto stored = std::ranges::find(map_.stored, current); stored != map_.stored.end()) {
      const auto position = consumer_.results.begin() + (stored - map_.stored.begin());
      result.buffer = position->buffer;
      consumer_.results.erase(position);
      map_.stored.erase(stored);
    }
    // The steps before it are now dead.
    consumer_.operands[map_.steps[load].arguments[0]] = collapsed(result);
    map_.steps[current] = map_.steps[load];
    return true;
  }

 private:
  enum class Stage { center, scale, bias, residual, clamp };

  int only_user(int step) const {
    int user = none;
    for (int i = step + 1; i < std::ssize(map_.steps); ++i) {
      for (int k = 0; k < map_.steps[i].step_arguments(); ++k) {
        if (map_.steps[i].arguments[k] != step) continue;
        if (user != none) return none;
        user = i;
      }
    }
    return user;
  }

  bool absorb(const Map::Step& step, int current, Stage& stage,
              std::vector<Instruction>& preparations) {
    if (step.action != Map::Action::apply || arity(step.fn) != 2) return false;
    const Map::Step& other = map_.steps[step.arguments[step.arguments[0] == current]];
    if (other.action != Map::Action::load) return false;
    const View operand = collapsed(consumer_.operands[other.arguments[0]]);
    EpiloguePlan& epilogue = operation_.epilogue;
    if (step.fn == Fn::max || step.fn == Fn::min) {
      stage = Stage::clamp;
      return absorb_bound(step.fn, operand);
    }
    const auto take = [&](int& part, const View& view, Stage next, const char* word) {
      part = static_cast<int>(producer_.operands.size());
      producer_.operands.push_back(view);
      stage = next;
      operation_.name += word;
      return true;
    };
    if (step.fn == Fn::sub && stage == Stage::center && step.arguments[0] == current &&
        is_by_column(operand))
      return take(epilogue.center, column_vector(operand, preparations), Stage::scale, "+center");
    if (step.fn == Fn::mul && stage <= Stage::scale && is_by_column(operand))
      return take(epilogue.scale, column_vector(operand, preparations), Stage::bias, "+scale");
    if (step.fn == Fn::add && stage <= Stage::bias && is_by_column(operand))
      return take(epilogue.bias, column_vector(operand, preparations), Stage::residual, "+bias");
    if (step.fn == Fn::add && stage <= Stage::residual && is_dense(operand))
      return take(epilogue.residual, operand, Stage::clamp, "+residual");
    return false;
  }

  bool absorb_bound(Fn fn, const View& operand) {
    const Tensor& constant = program_.buffers[operand.buffer].value;
    if (!constant || constant.dtype() != f32 || operand.strides != Axes{0}) return false;
    const float bound = constant.data<float>()[operand.offset];
    EpiloguePlan& epilogue = operation_.epilogue;
    if (!(bound >= epilogue.lowest && bound <= epilogue.highest)) return false;
    if (!epilogue.clamps()) operation_.name += "+clamp";
    (fn == Fn::max ? epilogue.lowest : epilogue.highest) = bound;
    return true;
  }

  int64_t columns() const { return producer_.results[0].dims.back(); }

  bool is_by_column(const View& operand) const {
    return operand.count() == columns() ||
           (operand.strides[0] == 0 && columns() % product(operand.dims, 1) == 0);
  }

  View column_vector(View operand, std::vector<Instruction>& preparations) {
    operand.dims[0] = columns() / product(operand.dims, 1);
    if (is_dense(operand)) return operand;
    program_.buffers.push_back({.bytes = columns() * sizeof(float)});
    const View copy = dense_view(static_cast<int>(program_.buffers.size()) - 1, f32, operand.dims);
    preparations.push_back({Copy(), {operand}, {copy}, producer_.origin});
    return copy;
  }

  Program& program_;
  Instruction &producer_, &consumer_;
  Map& map_;
  Operation operation_;
};

}  // namespace

void fuse_epilogues(Program& program) {
  // An operation whose result is read only once waits here until that happens.
  const Delays delays(program);
  std::vector<int> reads(program.buffers.size()), written_at(program.buffers.size());
  std::vector<std::optional<std::size_t>> waiting(program.buffers.size());
  for (const Instruction& instruction : program.instructions) {
    for (const View& operand : instruction.operands) ++reads[operand.buffer];
  }
  std::vector<Instruction> originals = std::move(program.instructions),
                           &ordered = program.instructions;
  ordered.clear();
  for (int now = 0; now < std::ssize(originals); ++now) {
    Instruction& instruction = originals[now];
    for (const View& result : instruction.results) written_at[result.buffer] = now;
    const Map* map = std::get_if<Map>(&instruction.primitive);
    for (int i = 0; map && i < std::ssize(map->steps); ++i) {
      const Map::Step step = map->steps[i];
      if (step.action != Map::Action::load || step.extent != Map::Extent::cell || step.dtype != f32)
        continue;
      const View operand = instruction.operands[step.arguments[0]];
      const auto position = std::exchange(waiting[operand.buffer], std::nullopt);
      if (!position || !program.is_whole(operand)) continue;
      Instruction producer = ordered[*position];
      if (delays.wastes_memory(producer, written_at[operand.buffer], now) ||
          !Peeler(program, producer, instruction).run(i, ordered))
        continue;
      for (const View& taken : producer.operands) {
        if (std::size_t(taken.buffer) < waiting.size()) waiting[taken.buffer].reset();
      }
      // It moves down, to where its new operands are ready.
      ordered[*position] = {};
      ordered.push_back(std::move(producer));
    }
    const Operation* operation = operation_of(instruction);
    if (operation && operation->takes_epilogue && reads[instruction.results[0].buffer] == 1)
      waiting[instruction.results[0].buffer] = ordered.size();
    ordered.push_back(std::move(instruction));
  }
  std::erase_if(ordered, [](const Instruction& instruction) {
    return std::holds_alternative<Map>(instruction.primitive) && instruction.results.empty();
  });
}

}  // namespace weft::cpu
