#include "weft/optimizers.h"

#include <set>

#include "train/settings.h"
#include "weft/gradients.h"
#include "weft/init.h"
#include "weft/ops/math.h"

namespace weft {
namespace {

using train::expect;

std::string type_text(DType dtype, const Shape& shape) {
  return std::string(name_of(dtype)) + to_string(shape);
}

void check_pairs(const Values& gradients, const Variables& variables, Location where) {
  expect(!variables.empty(), "there is no trainable variable to update", where);
  expect(gradients.size() == variables.size(),
         "there are " + std::to_string(gradients.size()) + " gradients for " +
             std::to_string(variables.size()) + " variables",
         where);
  std::set<std::string> names;
  for (std::size_t i = 0; i < variables.size(); ++i) {
    const Variable& variable = variables[i];
    const Value& gradient = gradients[i];
    const std::string subject = "variable \"" + variable.name() + "\" ";
    expect(names.insert(variable.name()).second, subject + "is listed twice", where);
    expect(is_float(variable.dtype()), subject + "does not hold floats", where);
    expect(
        gradient.dtype() == variable.dtype() && gradient.shape().compatible_with(variable.shape()),
        subject + "is " + type_text(variable.dtype(), variable.shape()) + " but its gradient is " +
            type_text(gradient.dtype(), gradient.shape()),
        where);
  }
}

Value rate_as(const Operand& rate, const Graph& graph, DType dtype) {
  if (!rate.value()) return rate.resolve(graph, dtype);
  const Shape& shape = rate.value().shape();
  expect(shape.compatible_with({}), "the learning rate must be a scalar, got " + to_string(shape),
         rate.where());
  return cast(rate.value(), dtype);
}

std::function<Effect()> assigning(const Variable& variable, const Value& value) {
  return [=] { return variable.assign(value); };
}

std::function<Effect()> subtracting(const Variable& variable, const Value& change) {
  return [variable, narrowed = cast(change, variable.dtype())] {
    return variable.assign_sub(narrowed);
  };
}

}  // namespace

Effect Optimizer::minimize(const Value& loss, Location where) {
  return minimize(loss, trainable_variables(loss), where);
}

Effect Optimizer::minimize(const Value& loss, const Variables& variables, Location where) {
  Graph graph = loss.graph();
  const auto blame = graph.attribute_to(where);
  return update(gradients(loss, variables), variables, {loss}, where);
}

Effect Optimizer::apply(const Values& gradients, const Variables& variables, Location where) {
  return update(gradients, variables, {}, where);
}

Effect Optimizer::update(const Values& gradients, const Variables& variables, Effects first,
                         Location where) {
  check_pairs(gradients, variables, where);
  Graph graph = variables[0].graph();
  expect(slots_.empty() || slots_.begin()->second.graph() == graph,
         "the optimiser's state is in another graph", where);
  const auto blame = graph.attribute_to(where);
  const auto scope = graph.scope(name_);
  const Plan step = plan(gradients, variables, where);

  first.insert(first.end(), step.ready.begin(), step.ready.end());
  const auto after = graph.after({group(first)});
  Effects updates;
  for (const auto& add_update : step.updates) updates.push_back(add_update());
  return group(updates);
}

const Variable& Optimizer::slot(Graph graph, const std::string& name, DType dtype,
                                const Shape& shape) {
  Variable& variable = slots_[name];
  if (!variable) variable = graph.variable(name, shape, init::zeros(), {dtype, false});
  return variable;
}

Optimizer::Plan SGD::plan(const Values& gradients, const Variables& variables, Location where) {
  const double momentum = options_.momentum;
  train::expect_fraction(momentum, "momentum", where);
  const Graph graph = variables[0].graph();
  Plan step;
  for (std::size_t i = 0; i < variables.size(); ++i) {
    const Variable& variable = variables[i];
    const DType dtype = train::statistics_dtype(variable.dtype());
    const Value rate = rate_as(options_.learning_rate, graph, dtype);
    if (const auto sparse = momentum == 0 ? sparse_rows(gradients[i]) : std::nullopt) {
      const Value change = cast(cast(sparse->rows, dtype) * -rate, variable.dtype());
      step.ready.insert(step.ready.end(), {sparse->indices, change});
      step.updates.push_back([=] { return variable.scatter_add(sparse->indices, change); });
      continue;
    }
    step.ready.insert(step.ready.end(), {gradients[i], rate});
    Value direction = cast(gradients[i], dtype);
    if (momentum != 0) {
      const Variable& kept = slot(graph, variable.name() + "/velocity", dtype, variable.shape());
      const Value velocity = kept * momentum + direction;
      step.updates.push_back(assigning(kept, velocity));
      direction = options_.nesterov ? velocity * momentum + direction : velocity;
    }
    step.updates.push_back(subtracting(variable, direction * rate));
  }
  return step;
}

Optimizer::Plan Adam::plan(const Values& gradients, const Variables& variables, Location where) {
  const double beta1 = options_.beta1, beta2 = options_.beta2;
  train::expect_fraction(beta1, "beta1", where);
  train::expect_fraction(beta2, "beta2", where);
  train::expect_epsilon(options_.epsilon, where);
  const Graph graph = variables[0].graph();
  const Variable& steps = slot(graph, "steps", i64, {});
  const Value count = steps + 1, time = cast(count, f64);
  // Both corrections for bias, in one scalar.
  const Value step_size = rate_as(options_.learning_rate, graph, f64) * sqrt(1 - pow(beta2, time)) /
                          (1 - pow(beta1, time));

  Plan step = {.ready = {step_size}, .updates = {assigning(steps, count)}};
  for (std::size_t i = 0; i < variables.size(); ++i) {
    const Variable& variable = variables[i];
    const DType dtype = train::statistics_dtype(variable.dtype());
    const auto average = [&](const char* suffix, double beta, const Value& sample) {
      const Variable& kept = slot(graph, variable.name() + suffix, dtype, variable.shape());
      const Value moved = kept * beta + sample * (1 - beta);
      step.updates.push_back(assigning(kept, moved));
      return moved;
    };
    const Value gradient = cast(gradients[i], dtype);
    const Value m = average("/m", beta1, gradient), v = average("/v", beta2, square(gradient));
    step.ready.push_back(gradients[i]);
    step.updates.push_back(
        subtracting(variable, m * cast(step_size, dtype) / (sqrt(v) + options_.epsilon)));
  }
  return step;
}

}  // namespace weft
