#include <algorithm>
#include <optional>
#include <utility>

#include "core/text.h"
#include "devices/cpu/map/reader.h"
#include "devices/cpu/operation.h"
#include "program/passes/delays.h"

namespace weft::cpu {
namespace {

constexpr int none = MapReader::none;

// Follows one load of a map through the steps that an epilogue can do in their place.
class Peeler {
 public:
  // What must run before the producer goes to `preparations`.
  Peeler(Program& program, Instruction& producer, Instruction& consumer,
         std::vector<Instruction>& preparations)
      : program_(program),
        producer_(producer),
        consumer_(consumer),
        preparations_(preparations),
        map_(std::get<Map>(consumer.primitive)),
        reader_(program, consumer),
        operation_(*operation_of(producer)) {}

  // False if nothing could be moved.
  bool run(int load) {
    int current = load;
    while (absorb(current)) continue;
    const DType dtype = map_.steps[current].dtype;
    const int copy =
        dtype == f32 && operation_.takes_casts ? reader_.stored_bf16_of(current) : none;
    if (current == load && copy == none) return false;
    if (dtype != f32 || map_.steps[load].dtype != f32) casts().result = dtype;
    if (copy != none) casts().has_bf16_copy = true;
    if (size_of(dtype) < sizeof(float) || copy != none)
      operation_.name += cat("+", copy == none ? dtype : bf16);
    producer_.primitive = Native{std::make_shared<Operation>(operation_)};

    View result = producer_.results[0];
    result.dtype = map_.steps[load].dtype = dtype;
    program_.buffers[result.buffer].bytes = result.count() * size_of(dtype);
    result.buffer = take_result(current).value_or(result.buffer);
    producer_.results[0] = result;
    if (copy != none)
      producer_.results.push_back(dense_view(*take_result(copy), bf16, result.dims));
    // The steps before it are now dead.
    consumer_.operands[map_.steps[load].arguments[0]] = collapsed(result);
    map_.steps[current] = map_.steps[load];
    return true;
  }

 private:
  enum class Stage { center, scale, bias, residual, clamp };

  Casts& casts() {
    std::optional<Casts>& casts = operation_.epilogue.casts;
    return casts ? *casts : casts.emplace();
  }

  // The buffer, if the map stored the step.
  std::optional<int> take_result(int step) {
    const auto stored = std::ranges::find(map_.stored, step);
    if (stored == map_.stored.end()) return std::nullopt;
    const auto position = consumer_.results.begin() + (stored - map_.stored.begin());
    const int buffer = position->buffer;
    consumer_.results.erase(position);
    map_.stored.erase(stored);
    return buffer;
  }

  bool absorb(int& at) {
    const DType dtype = map_.steps[at].dtype;
    if (dtype != f32 && dtype != i32) return false;
    if (stage_ == Stage::center &&
        absorb_by_column(at, Fn::sub, operation_.epilogue.center, Stage::scale, "+center"))
      return true;
    if (dtype == i32) {
      stage_ = Stage::scale;
      return reader_.pass(at, Fn::cast, f32);
    }
    if (operation_.takes_casts && (absorb_quantizing(at) || reader_.pass(at, Fn::cast, bf16)))
      return true;
    return (stage_ <= Stage::scale &&
            absorb_by_column(at, Fn::mul, operation_.epilogue.scale, Stage::bias, "+scale")) ||
           (stage_ <= Stage::bias &&
            absorb_by_column(at, Fn::add, operation_.epilogue.bias, Stage::residual, "+bias")) ||
           (stage_ <= Stage::residual && absorb_residual(at)) || absorb_bound(at, Fn::max) ||
           absorb_bound(at, Fn::min);
  }

  void take(int& part, const View& view, Stage next, const char* word) {
    part = static_cast<int>(producer_.operands.size());
    producer_.operands.push_back(view);
    stage_ = next;
    operation_.name += word;
  }

  bool absorb_by_column(int& at, Fn fn, int& part, Stage next, const char* word) {
    const int user = reader_.only_user(at);
    const auto operand =
        reader_.applies(user, fn) ? reader_.loaded_by(reader_.partner(user, at)) : std::nullopt;
    if (!operand || !is_by_column(*operand)) return false;
    take(part, column_vector(*operand), next, word);
    at = user;
    return true;
  }

  bool absorb_residual(int& at) {
    const int user = reader_.only_user(at);
    if (!reader_.applies(user, Fn::add)) return false;
    const int term = reader_.partner(user, at);
    int load = term;
    while (operation_.takes_casts && map_.steps[load].action == Map::Action::apply)
      load = map_.steps[load].arguments[0];
    const std::optional<View> operand = reader_.loaded_by(load);
    if (!operand || !is_dense(*operand) || operand->count() != map_.count()) return false;
    if (load != term) {
      const DType dtype = operand->dtype;
      const auto levels = dtype == f32 || dtype == bf16 || dtype == u8 || dtype == i8
                              ? reader_.pass_dequantizing(load)
                              : std::nullopt;
      if (!levels || load != term) return false;
      casts().residual = dtype;
      casts().residual_levels = *levels;
    }
    take(operation_.epilogue.residual, *operand, Stage::clamp, "+residual");
    at = user;
    return true;
  }

  bool absorb_bound(int& at, Fn fn) {
    int end = at;
    const std::optional<float> bound = reader_.pass_with_constant(end, fn);
    EpiloguePlan& epilogue = operation_.epilogue;
    if (!(bound >= epilogue.lowest && bound <= epilogue.highest)) return false;
    if (!epilogue.clamps()) operation_.name += "+clamp";
    (fn == Fn::max ? epilogue.lowest : epilogue.highest) = *bound;
    stage_ = Stage::clamp;
    at = end;
    return true;
  }

  // The bytes are the result, unless all that they are for is to have a residual added.
  bool absorb_quantizing(int& at) {
    EpiloguePlan& epilogue = operation_.epilogue;
    const std::optional<Quantizing> there =
        reader_.pass_quantizing(at, epilogue.lowest, epilogue.highest);
    if (!there) return false;
    epilogue.lowest = -EpiloguePlan::infinity;
    epilogue.highest = EpiloguePlan::infinity;
    int end = at;
    const auto back = epilogue.residual < 0 ? reader_.pass_dequantizing(end) : std::nullopt;
    if (back && absorb_residual(end)) {
      casts().round_trip = {*there, *back};
      at = end;
    } else {
      casts().result_levels = *there;
    }
    return true;
  }

  int64_t columns() const { return producer_.results[0].dims.back(); }

  bool is_by_column(const View& operand) const {
    return operand.count() == columns() ||
           (operand.strides[0] == 0 && columns() % product(operand.dims, 1) == 0);
  }

  View column_vector(View operand) {
    operand.dims[0] = columns() / product(operand.dims, 1);
    if (is_dense(operand)) return operand;
    program_.buffers.push_back({.bytes = columns() * sizeof(float)});
    const View copy =
        dense_view(static_cast<int>(program_.buffers.size()) - 1, operand.dtype, operand.dims);
    preparations_.push_back({Copy(), {operand}, {copy}, producer_.origin});
    return copy;
  }

  Program& program_;
  Instruction &producer_, &consumer_;
  std::vector<Instruction>& preparations_;
  Map& map_;
  const MapReader reader_;
  Operation operation_;
  Stage stage_ = Stage::center;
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
      if (step.action != Map::Action::load || step.extent != Map::Extent::cell) continue;
      const View operand = instruction.operands[step.arguments[0]];
      const auto position = std::exchange(waiting[operand.buffer], std::nullopt);
      if (!position || !program.is_whole(operand)) continue;
      Instruction producer = ordered[*position];
      if (step.dtype != producer.results[0].dtype ||
          delays.wastes_memory(producer, written_at[operand.buffer], now) ||
          !Peeler(program, producer, instruction, ordered).run(i))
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
