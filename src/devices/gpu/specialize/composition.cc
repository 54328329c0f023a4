#include "devices/gpu/specialize/composition.h"

#include <functional>
#include <map>

#include "devices/gpu/codegen/contraction.h"

namespace weft::gpu {
namespace {

constexpr int64_t max_gates = 4;
constexpr std::size_t max_steps = 128;

class Composer {
 public:
  Composer(const Instruction& producer, const Instruction& consumer)
      : producer_(producer),
        consumer_(consumer),
        inner_(*contraction_of(producer)),
        outer_(std::get<Map>(consumer.primitive)),
        slices_(inner_.epilogue.count() / outer_.count()),
        composed_(inner_),
        operands_(producer.operands.begin(), producer.operands.begin() + inner_.own_operands) {}

  std::optional<Instruction> run() && {
    if (slices_ * outer_.count() != inner_.epilogue.count() || (slices_ > 1 && !can_slice()))
      return std::nullopt;
    composed_.gates *= int(slices_);
    composed_.epilogue = {.columns = outer_.count()};
    const auto stored = append(outer_, [&](const Map::Step& load) {
      const View& operand = consumer_.operands[load.arguments[0]];
      return operand.buffer == producer_.results[0].buffer ? forward(operand) : add_load(operand);
    });
    if (!stored || composed_.epilogue.steps.size() > max_steps) return std::nullopt;
    composed_.epilogue.stored = *stored;
    return Instruction{Native{std::make_shared<Contraction>(std::move(composed_))},
                       std::move(operands_), consumer_.results, producer_.origin};
  }

 private:
  int64_t columns() const { return inner_.sums.dims.back(); }
  int64_t rows() const { return inner_.sums.count() / columns(); }

  bool can_slice() const {
    return std::holds_alternative<Matmul>(inner_.form) && inner_.gates == 1 &&
           slices_ <= max_gates && columns() % slices_ == 0;
  }

  // Of a view that has an element for each sum.
  std::optional<View> slice_of(const View& whole, int64_t slice) const {
    if (slices_ == 1) return whole;
    std::optional<View> table = reshaped(whole, {rows(), columns()});
    if (!table) return std::nullopt;
    table->dims[1] /= slices_;
    table->offset += slice * table->dims[1] * table->strides[1];
    return table;
  }

  int add(const Map::Step& step) {
    composed_.epilogue.steps.push_back(step);
    return int(composed_.epilogue.steps.size()) - 1;
  }

  std::optional<int> add_load(const std::optional<View>& operand) {
    if (!operand) return std::nullopt;
    operands_.push_back(collapsed(*operand));
    return add({.dtype = operand->dtype,
                .arguments = {composed_.gates + int(operands_.size()) - inner_.own_operands - 1}});
  }

  // Gives the numbers of the map's stored steps.
  std::optional<std::vector<int>> append(
      const Map& map, const std::function<std::optional<int>(const Map::Step&)>& load) {
    std::vector<int> renumbered, stored;
    for (Map::Step step : map.steps) {
      for (int k = 0; k < step.step_arguments(); ++k)
        step.arguments[k] = renumbered[step.arguments[k]];
      const std::optional<int> number = step.action == Map::Action::load ? load(step) : add(step);
      if (!number) return std::nullopt;
      renumbered.push_back(*number);
    }
    for (const int step : map.stored) stored.push_back(renumbered[step]);
    return stored;
  }

  // The step that stands for a load of the producer's result.
  std::optional<int> forward(const View& operand) {
    const int64_t slice = operand.offset * slices_ / columns();
    const std::optional<View> expected = slice_of(producer_.results[0], slice);
    if (slice >= slices_ || !expected || collapsed(*expected) != collapsed(operand))
      return std::nullopt;
    if (const auto found = forwarded_.find(slice); found != forwarded_.end()) return found->second;
    const auto stored = append(inner_.epilogue, [&](Map::Step load) {
      const int number = load.arguments[0];
      if (number >= inner_.gates)
        return add_load(
            slice_of(producer_.operands[inner_.own_operands + number - inner_.gates], slice));
      load.arguments[0] += int(slice);
      return std::optional(add(load));
    });
    if (!stored) return std::nullopt;
    return forwarded_[slice] = stored->front();
  }

  const Instruction &producer_, &consumer_;
  const Contraction& inner_;
  const Map& outer_;
  int64_t slices_;
  Contraction composed_;
  std::vector<View> operands_;
  std::map<int64_t, int> forwarded_;
};

}  // namespace

std::optional<Instruction> compose(const Instruction& contraction, const Instruction& map) {
  return Composer(contraction, map).run();
}

}  // namespace weft::gpu
