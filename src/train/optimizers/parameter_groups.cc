#include "weft/parameter_groups.h"

#include "train/optimizers/rows.h"

namespace weft {

Grouped::Grouped(std::vector<ParameterGroup> groups, AnyOptimizer rest)
    : groups_(std::move(groups)) {
  groups_.push_back({{}, std::move(rest)});
}

std::size_t Grouped::group_of(const Variable& variable) const {
  std::size_t index = 0;
  while (!groups_[index].variables.contains(variable)) ++index;
  return index;
}

bool Grouped::is_lazy(const Variable& variable) const {
  return groups_[group_of(variable)].optimizer.get().is_lazy(variable);
}

Effect Grouped::update(const Values& gradients, const Variables& variables, const Effects& first,
                       Location where) {
  std::vector<Values> their_gradients(groups_.size());
  std::vector<Variables> their_variables(groups_.size());
  // One group's gradients may be computed from another's variables.
  Effects ready = first;
  for (std::size_t i = 0; i < variables.size(); ++i) {
    const std::size_t index = group_of(variables[i]);
    their_gradients[index].push_back(gradients[i]);
    their_variables[index].push_back(variables[i]);
    const auto on = beside(variables[i]);
    train::await_gradient(gradients[i], ready);
  }
  const Effect all_ready = group(ready);
  Effects updates;
  for (std::size_t i = 0; i < groups_.size(); ++i) {
    if (their_variables[i].empty()) continue;
    updates.push_back(groups_[i].optimizer.get().apply(their_gradients[i], their_variables[i],
                                                       {all_ready}, where));
  }
  return group(updates);
}

}  // namespace weft
