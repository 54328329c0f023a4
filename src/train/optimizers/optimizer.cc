#include "train/optimizers/variable_checks.h"
#include "weft/gradients.h"
#include "weft/init.h"
#include "weft/optimizers.h"

namespace weft {
namespace {

using train::expect;
using train::type_text;

void check_pairs(const Values& gradients, const Variables& variables, Location where) {
  expect(gradients.size() == variables.size(),
         "there are " + std::to_string(gradients.size()) + " gradients for " +
             std::to_string(variables.size()) + " variables",
         where);
  if (!variables.empty()) train::check_variables(variables, variables[0].graph(), where);
  for (std::size_t i = 0; i < variables.size(); ++i) {
    const Variable& variable = variables[i];
    const Value& gradient = gradients[i];
    const std::string subject = "variable \"" + variable.name() + "\" ";
    expect(
        gradient.dtype() == variable.dtype() && gradient.shape().compatible_with(variable.shape()),
        subject + "is " + type_text(variable.dtype(), variable.shape()) + " but its gradient is " +
            type_text(gradient.dtype(), gradient.shape()),
        where);
  }
}

}  // namespace

Effect Optimizer::minimize(const Value& loss, Location where) {
  return minimize(loss, trainable_variables(loss), where);
}

Effect Optimizer::minimize(const Value& loss, const Variables& variables, Location where) {
  const auto blame = loss.graph().attribute_to(where);
  return apply(gradients(loss, variables), variables, {loss}, where);
}

Values Optimizer::gradients(const Value& loss, const Variables& variables) {
  return weft::gradients(loss, variables);
}

Effect Optimizer::apply(const Values& gradients, const Variables& variables, const Effects& first,
                        Location where) {
  check_pairs(gradients, variables, where);
  Values kept_gradients;
  Variables kept;
  for (std::size_t i = 0; i < variables.size(); ++i) {
    if (!variables[i].trainable()) continue;
    kept_gradients.push_back(gradients[i]);
    kept.push_back(variables[i]);
  }
  expect(!kept.empty(), "there is no trainable variable to update", where);
  Graph graph = kept[0].graph();
  expect(slots_.empty() || slots_.begin()->second.graph() == graph,
         "the optimiser's state is in another graph", where);
  const auto blame = graph.attribute_to(where);
  return update(kept_gradients, kept, first, where);
}

const Variable& Optimizer::slot(Graph graph, const std::string& name, DType dtype,
                                const Shape& shape, double initial) {
  const auto found = slots_.find(name);
  if (found != slots_.end()) return found->second;
  const Variable made = graph.variable(name, shape, init::constant(initial), {dtype, false});
  return slots_[name] = made;
}

}  // namespace weft
