#include "runtime/execute/direct_step.h"

#include <absl/cleanup/cleanup.h>

#include <algorithm>

#include "core/tensors.h"

namespace weft {

std::optional<DirectStep> DirectStep::of(const Plan& plan, const Environment& environment) {
  constexpr std::size_t only = Plan::exit + 1;
  if (plan.units.size() != only + 1 || !plan.units[only].segment ||
      !plan.units[only].segment->is_on_host() || environment.options.check_numerics)
    return std::nullopt;

  std::vector<Source> slots(plan.slot_count);
  for (const Unit& unit : plan.units) {
    for (const auto& [slot, value] : unit.constants) slots[slot].constant = value;
    for (const Unit::Edge& edge : unit.edges) {
      if (edge.output == Unit::control) continue;
      (unit.segment ? slots[edge.slot].output : slots[edge.slot].feed) = edge.output;
    }
  }
  const auto sources_of = [&](const Unit& unit) {
    const auto first = slots.begin() + unit.first_slot;
    return std::vector(first, first + unit.slot_count);
  };
  DirectStep step;
  step.segment_ = plan.units[only].segment.get();
  step.inputs_ = sources_of(plan.units[only]);
  step.results_ = sources_of(plan.units[Plan::exit]);
  for (const Source& input : step.inputs_) {
    if (input.feed >= 0 && std::ranges::count(step.results_, input.feed, &Source::feed) == 0)
      step.only_inputs_.push_back(input.feed);
  }
  return step;
}

bool DirectStep::run(std::span<const Tensor> feeds, std::span<Tensor> results,
                     Tensors* given_up) const {
  // They keep their capacity, so that a warm step allocates nothing.
  thread_local Tensors inputs, outputs;
  const absl::Cleanup release = [] {
    inputs.clear();
    outputs.clear();
  };
  const auto value_of = [&](const Source& source) -> const Tensor& {
    return source.feed >= 0     ? feeds[source.feed]
           : source.output >= 0 ? outputs[source.output]
                                : source.constant;
  };
  for (const Source& source : inputs_) inputs.push_back(value_of(source));
  outputs.resize(segment_->output_count());
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (results_[i].output >= 0) outputs[results_[i].output] = results[i];
  }

  if (given_up) {
    for (const int feed : only_inputs_) (*given_up)[feed] = {};
  }
  if (!segment_->try_run(inputs, outputs)) {
    for (std::size_t i = 0; given_up && i < inputs.size(); ++i) {
      if (inputs_[i].feed >= 0) (*given_up)[inputs_[i].feed] = inputs[i];
    }
    return false;
  }
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Tensor& value = value_of(results_[i]);
    if (results[i]) {
      require_destination(results[i], value.dtype(), value.shape());
      write_over(results[i], value);
    } else {
      results[i] = value;
    }
  }
  return true;
}

}  // namespace weft
