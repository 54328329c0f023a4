#pragma once

// See docs/optimizers.md.

#include <vector>

#include "weft/optimizers.h"

#pragma GCC visibility push(default)
namespace weft {

struct ParameterGroup {
  VariableMask variables;
  AnyOptimizer optimizer;
};

// Updates each variable by the optimiser of the first group that has it, or else by `rest`.
// There is one backward pass for all, so `LossScaled` belongs around it and not in a group.
class Grouped final : public Optimizer {
 public:
  Grouped(std::vector<ParameterGroup> groups, AnyOptimizer rest);
  bool is_lazy(const Variable& variable) const override;
  bool needs_whole_variables() const override { return true; }

 private:
  std::size_t group_of(const Variable& variable) const;
  Effect update(const Values&, const Variables&, const Effects&, Location) override;
  // The last is `rest`.
  std::vector<ParameterGroup> groups_;
};

}  // namespace weft
#pragma GCC visibility pop
