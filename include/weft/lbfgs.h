#pragma once

// See docs/optimizers.md.

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "weft/session.h"

#pragma GCC visibility push(default)
namespace weft {

struct LBFGSOptions {
  // The same for every evaluation of the loss.
  std::vector<std::pair<Value, Tensor>> feeds;
  // Of f32 or f64. By default, the trainable ones that the loss depends on.
  Variables variables;
  // How many pairs of steps and changes of the gradient it keeps.
  int history = 10;
  // It has converged once three iterations in a row each lower the loss by less than this share.
  double tolerance = 1e-8;
};

// L-BFGS, with a line search for Wolfe's conditions. It runs the session's steps itself, as
// often as the search needs. The loss must be the same function every time, so without dropout.
class LBFGS {
 public:
  // Adds variables for its state to the graph, such as "lbfgs/dense/kernel/basis".
  LBFGS(Session session, const Value& loss, const LBFGSOptions& options = {},
        Location where = here());
  LBFGS(LBFGS&&) noexcept;
  LBFGS& operator=(LBFGS&&) noexcept;
  ~LBFGS();

  // A line search along one direction. False once it has converged, or can find no lower loss.
  bool iterate();
  // Iterates until then, but at most so many times, and gives the loss.
  double minimize(std::int64_t most_iterations = 1000);
  // At the present weights.
  double loss();
  // Of the loss and its gradient, so far.
  std::int64_t evaluations() const;
  // Forgets the history. Call it after anything else has changed the variables, or others that the
  // loss reads.
  void restart();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace weft
#pragma GCC visibility pop
