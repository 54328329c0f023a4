#include "weft/lbfgs.h"

#include "train/lbfgs/solver.h"
#include "train/optimizers/variable_checks.h"
#include "weft/gradients.h"
#include "weft/init.h"
#include "weft/ops/math.h"

namespace weft {
namespace {

using train::expect;

Variables variables_to_train(const Value& loss, const Variables& listed, Location where) {
  Variables variables = listed.empty() ? trainable_variables(loss) : listed;
  train::check_variables(variables, loss.graph(), where);
  std::erase_if(variables, [](const Variable& variable) { return !variable.trainable(); });
  expect(!variables.empty(), "there is no trainable variable to update", where);
  for (const Variable& variable : variables) {
    expect((variable.dtype() == f32 || variable.dtype() == f64) && variable.shape().is_static(),
           "L-BFGS needs f32 or f64 and a fixed shape, but variable \"" + variable.name() +
               "\" is " + train::type_text(variable.dtype(), variable.shape()),
           where);
  }
  return variables;
}

// The step that gives the loss and keeps its gradients.
struct Evaluation {
  Evaluation(const Value& loss, const Variables& variables) {
    Graph graph = loss.graph();
    const auto scope = graph.scope("lbfgs_latest");
    spec.fetches = {cast(loss, f64)};
    for (const Value& gradient : gradients(loss, variables)) {
      const Variable& variable = variables[latest.size()];
      const auto on = beside(variable);
      const Variable kept = graph.variable(variable.name() + "/gradient", variable.shape(),
                                           init::zeros(), {variable.dtype(), false});
      spec.effects.push_back(kept.assign(gradient));
      latest.push_back(kept);
    }
  }

  StepSpec spec;
  Values latest;
};

}  // namespace

struct LBFGS::State {
  State(Session session, const Variables& variables, Evaluation evaluation,
        const LBFGSOptions& options)
      : vectors(variables, evaluation.latest, options.history),
        solver(
            vectors, [this] { return evaluate(feeds)[0].item<double>(); }, options.history,
            options.tolerance) {
    for (const auto& [value, tensor] : options.feeds) {
      evaluation.spec.feeds.push_back(value);
      feeds.push_back(tensor);
    }
    evaluate = session.prepare(evaluation.spec);
    vectors.prepare(session);
  }

  Tensors feeds;
  Step evaluate;
  train::LbfgsVectors vectors;
  train::LbfgsSolver solver;
};

LBFGS::LBFGS(Session session, const Value& loss, const LBFGSOptions& options, Location where) {
  train::check_lbfgs_settings(options.history, options.tolerance, where);
  expect(loss.graph() == session.graph(), "the loss is not of the session's graph", where);
  expect(loss.shape().compatible_with({}),
         "the loss must be a scalar, got " + to_string(loss.shape()), where);
  const auto blame = loss.graph().attribute_to(where);
  const Variables variables = variables_to_train(loss, options.variables, where);
  state_ = std::make_unique<State>(session, variables, Evaluation(loss, variables), options);
}

LBFGS::LBFGS(LBFGS&&) noexcept = default;
LBFGS& LBFGS::operator=(LBFGS&&) noexcept = default;
LBFGS::~LBFGS() = default;

bool LBFGS::iterate() { return state_->solver.iterate(); }

double LBFGS::minimize(std::int64_t most_iterations) {
  while (most_iterations > 0 && iterate()) --most_iterations;
  return loss();
}

double LBFGS::loss() { return state_->solver.loss(); }
std::int64_t LBFGS::evaluations() const { return state_->solver.evaluations(); }
void LBFGS::restart() { state_->solver.restart(); }

}  // namespace weft
