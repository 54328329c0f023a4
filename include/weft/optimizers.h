#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "weft/graph.h"

namespace weft {

// Builds the updates of one training step. An optimiser serves one graph. Its state is in
// variables that are not trainable, such as "adam/dense/kernel/m", which all its calls share.
class Optimizer {
 public:
  virtual ~Optimizer() = default;

  // A step down the gradient of `loss`: for the trainable variables that it depends on, or for
  // `variables`. It comes after `loss` is computed, so a step that fetches both gets the old loss.
  Effect minimize(const Value& loss, Location where = here());
  Effect minimize(const Value& loss, const Variables& variables, Location where = here());
  // The same for gradients of the caller's own. No variable changes until all are computed.
  Effect apply(const Values& gradients, const Variables& variables, Location where = here());

 protected:
  explicit Optimizer(std::string name) : name_(std::move(name)) {}

  // The state of that name, which starts as zeros.
  const Variable& slot(Graph graph, const std::string& name, DType dtype, const Shape& shape);

  // What a step will do, once `ready` is computed.
  struct Plan {
    Effects ready;
    std::vector<std::function<Effect()>> updates;
  };

 private:
  virtual Plan plan(const Values& gradients, const Variables& variables, Location where) = 0;
  Effect update(const Values& gradients, const Variables& variables, Effects first, Location where);

  std::string name_;
  std::map<std::string, Variable> slots_;
};

struct SGDOptions {
  // A number, or a scalar Value or Variable.
  Operand learning_rate = 0.01;
  // velocity = momentum * velocity + gradient, and the step follows the velocity.
  double momentum = 0;
  // The step follows momentum * velocity + gradient instead.
  bool nesterov = false;
};

// Without momentum, it touches only the rows of an embedding that the step used.
class SGD final : public Optimizer {
 public:
  explicit SGD(SGDOptions options = {}) : Optimizer("sgd"), options_(std::move(options)) {}

 private:
  Plan plan(const Values& gradients, const Variables& variables, Location where) override;

  SGDOptions options_;
};

struct AdamOptions {
  // A number, or a scalar Value or Variable.
  Operand learning_rate = 0.001;
  double beta1 = 0.9;
  double beta2 = 0.999;
  // Added to the root of the second moment before that is corrected for bias, as in Keras.
  double epsilon = 1e-7;
};

class Adam final : public Optimizer {
 public:
  explicit Adam(AdamOptions options = {}) : Optimizer("adam"), options_(std::move(options)) {}

 private:
  Plan plan(const Values& gradients, const Variables& variables, Location where) override;

  AdamOptions options_;
};

}  // namespace weft
