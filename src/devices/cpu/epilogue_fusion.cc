#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <utility>

#include "core/text.h"
#include "devices/cpu/operation.h"
#include "program/passes/delays.h"

namespace weft::cpu {
namespace {

constexpr int none = -1;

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
        operation_(*operation_of(producer)) {}

  // False if nothing could be moved.
  bool run(int load) {
    int current = load;
    while (absorb(current)) continue;
    if (current == load) return false;
    const DType dtype = map_.steps[current].dtype;
    if (dtype != f32 || map_.steps[load].dtype != f32) casts().result = dtype;
    if (size_of(dtype) < sizeof(float)) operation_.name += cat("+", dtype);
    producer_.primitive = Native{std::make_shared<Operation>(operation_)};

    View& result = producer_.results[0];
    result.dtype = map_.steps[load].dtype = dtype;
    program_.buffers[result.buffer].bytes = result.count() * size_of(dtype);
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

  Casts& casts() {
    std::optional<Casts>& casts = operation_.epilogue.casts;
    return casts ? *casts : casts.emplace();
  }

  // The step that applies a function to this one, if nothing else needs it.
  int only_user(int step) const {
    int user = none;
    for (int i = step + 1; i < std::ssize(map_.steps); ++i) {
      for (int k = 0; k < map_.steps[i].step_arguments(); ++k) {
        if (map_.steps[i].arguments[k] != step) continue;
        if (user != none || map_.steps[i].action != Map::Action::apply) return none;
        user = i;
      }
    }
    return std::ranges::count(map_.stored, step) == 0 ? user : none;
  }

  bool applies(int step, Fn fn) const {
    return step != none && map_.steps[step].action == Map::Action::apply &&
           map_.steps[step].fn == fn;
  }

  // The other argument of a step of two. Unless their order is of no account, it is the second.
  int partner(int user, int step) const {
    const Map::Step& both = map_.steps[user];
    if (both.arguments[0] == step) return both.arguments[1];
    return both.fn == Fn::sub || both.fn == Fn::div ? none : both.arguments[0];
  }

  std::optional<View> loaded_by(int step) const {
    if (step == none || map_.steps[step].action != Map::Action::load) return std::nullopt;
    return collapsed(consumer_.operands[map_.steps[step].arguments[0]]);
  }

  std::optional<float> constant_of(int step) const {
    const std::optional<View> operand = loaded_by(step);
    if (!operand || (operand->strides != Axes{0} && operand->count() > 1)) return std::nullopt;
    const Tensor& constant = program_.buffers[operand->buffer].value;
    if (!constant || constant.dtype() != f32 || operand->dtype != f32) return std::nullopt;
    const float value = constant.data<float>()[operand->offset];
    return std::isnan(value) ? std::nullopt : std::optional(value);
  }

  // Each of these moves `at` on over some steps, or else leaves it where it is.

  // Gives the constant.
  std::optional<float> pass_with_constant(int& at, Fn fn) const {
    const int user = only_user(at);
    const auto constant = applies(user, fn) ? constant_of(partner(user, at)) : std::nullopt;
    if (constant) at = user;
    return constant;
  }

  bool pass(int& at, Fn fn, DType dtype) const {
    const int user = only_user(at);
    if (!applies(user, fn) || map_.steps[user].dtype != dtype) return false;
    at = user;
    return true;
  }

  float pass_factors(int& at) const {
    if (const auto factor = pass_with_constant(at, Fn::mul)) return *factor * pass_factors(at);
    if (const auto divisor = pass_with_constant(at, Fn::div)) return pass_factors(at) / *divisor;
    return 1;
  }

  // The levels take in the epilogue's clamp.
  std::optional<Quantizing> pass_quantizing(int& at) const {
    int end = at;
    const float factor = pass_factors(end);
    if (!is_moderate(factor) || !pass(end, Fn::round, f32)) return std::nullopt;
    const float zero = pass_with_constant(end, Fn::add).value_or(0);
    std::array ends{operation_.epilogue.lowest, operation_.epilogue.highest};
    for (float& level : ends) level = std::nearbyint(level * factor) + zero;
    for (const Fn fn : {Fn::max, Fn::min, Fn::max}) {
      const std::optional<float> bound = pass_with_constant(end, fn);
      for (float& level : ends)
        level = !bound ? level : fn == Fn::max ? std::max(level, *bound) : std::min(level, *bound);
    }
    const bool is_signed = pass(end, Fn::cast, i8);
    if (!is_signed && !pass(end, Fn::cast, u8)) return std::nullopt;
    for (const float level : {ends[0], ends[1], zero}) {
      if (level !=
          std::clamp<float>(std::floor(level), is_signed ? -128 : 0, is_signed ? 127 : 255))
        return std::nullopt;
    }
    at = end;
    return Quantizing{factor, ends[0] - zero, ends[1] - zero, zero};
  }

  // From the cast of a byte or a bf16, or from an f32.
  std::optional<Dequantizing> pass_dequantizing(int& at) const {
    const bool is_byte = size_of(map_.steps[at].dtype) == 1;
    int end = at;
    if (map_.steps[at].dtype != f32 && !pass(end, Fn::cast, f32)) return std::nullopt;
    const float zero = is_byte ? pass_with_constant(end, Fn::sub).value_or(0) : 0;
    const float step = pass_factors(end);
    if (!is_moderate(step) || !std::isfinite(zero)) return std::nullopt;
    at = end;
    return Dequantizing{zero, step};
  }

  // Then it can change places with another such factor, or with a clamp.
  static bool is_moderate(float factor) { return factor > 0x1p-40F && factor < 0x1p40F; }

  bool absorb(int& at) {
    const DType dtype = map_.steps[at].dtype;
    if (dtype != f32 && dtype != i32) return false;
    if (stage_ == Stage::center &&
        absorb_by_column(at, Fn::sub, operation_.epilogue.center, Stage::scale, "+center"))
      return true;
    if (dtype == i32) {
      stage_ = Stage::scale;
      return pass(at, Fn::cast, f32);
    }
    if (operation_.takes_casts && (absorb_quantizing(at) || pass(at, Fn::cast, bf16))) return true;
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
    const int user = only_user(at);
    const auto operand = applies(user, fn) ? loaded_by(partner(user, at)) : std::nullopt;
    if (!operand || !is_by_column(*operand)) return false;
    take(part, column_vector(*operand), next, word);
    at = user;
    return true;
  }

  bool absorb_residual(int& at) {
    const int user = only_user(at);
    if (!applies(user, Fn::add)) return false;
    const int term = partner(user, at);
    int load = term;
    while (operation_.takes_casts && map_.steps[load].action == Map::Action::apply)
      load = map_.steps[load].arguments[0];
    const std::optional<View> operand = loaded_by(load);
    if (!operand || !is_dense(*operand) || operand->count() != map_.count()) return false;
    if (load != term) {
      const DType dtype = operand->dtype;
      const auto levels = dtype == f32 || dtype == bf16 || dtype == u8 || dtype == i8
                              ? pass_dequantizing(load)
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
    const std::optional<float> bound = pass_with_constant(end, fn);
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
    const std::optional<Quantizing> there = pass_quantizing(at);
    if (!there) return false;
    EpiloguePlan& epilogue = operation_.epilogue;
    epilogue.lowest = -EpiloguePlan::infinity;
    epilogue.highest = EpiloguePlan::infinity;
    int end = at;
    const auto back = epilogue.residual < 0 ? pass_dequantizing(end) : std::nullopt;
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
