#pragma once

// See docs/optimizers.md.

#include <any>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "weft/graph.h"
#include "weft/schedules.h"
#include "weft/variable_mask.h"

#pragma GCC visibility push(default)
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

  // The two halves of that. No variable changes until all the gradients, and `first`, are computed.
  // Variables that are not trainable are left alone, even if they are listed.
  virtual Values gradients(const Value& loss, const Variables& variables);
  Effect apply(const Values& gradients, const Variables& variables, const Effects& first = {},
               Location where = here());

  // Whether a gradient of rows changes only those rows of the variable, at a cost that does not
  // grow with it. Accumulation and replicas then pass the rows on as they are.
  virtual bool is_lazy(const Variable&) const { return false; }
  // Whether a variable's name or shape matters to it. Replicas then cut none into flat pieces.
  virtual bool needs_whole_variables() const { return false; }

 protected:
  // The state of that name, which is made on the first call.
  const Variable& slot(Graph graph, const std::string& name, DType dtype, const Shape& shape,
                       double initial = 0);

 private:
  // `apply`, once it has checked that each gradient fits its variable.
  virtual Effect update(const Values& gradients, const Variables& variables, const Effects& first,
                        Location where) = 0;

  std::map<std::string, Variable> slots_;
};

// A copy of an optimiser of any type.
class AnyOptimizer {
 public:
  template <class Held>
  AnyOptimizer(Held held) requires std::is_base_of_v<Optimizer, Held>
      : held_(std::move(held)),
        unwrap_([](std::any& any) -> Optimizer& { return std::any_cast<Held&>(any); }) {}

  Optimizer& get() { return unwrap_(held_); }
  const Optimizer& get() const { return unwrap_(const_cast<std::any&>(held_)); }

 private:
  std::any held_;
  Optimizer& (*unwrap_)(std::any& any);
};

// A number, a scalar Value or Variable, or a Schedule.
class LearningRate {
 public:
  template <class T>
  LearningRate(const T& rate, Location where = here()) requires std::is_convertible_v<T, Operand>
      : fixed_(Operand(rate, where)) {}
  template <class T>
  LearningRate(T schedule) requires std::is_convertible_v<T, Schedule>
      : schedule_(std::move(schedule)) {}

 private:
  friend class UpdateRule;
  std::optional<Operand> fixed_;
  Schedule schedule_;
};

// An optimiser that treats each variable on its own. To write one, override `change`.
class UpdateRule : public Optimizer {
 protected:
  // What to do for the rows of an embedding that a step did not use.
  enum class UnusedRows {
    updated,  // They get a gradient of zero.
    skipped,  // The rule sees only the other rows, each once.
    linear,   // The same, but a row may repeat: the change is a multiple of the gradient.
    // As `skipped`, and faster, for a rule that treats each row on its own. It may see a row
    // several times, each with the row's whole gradient, and only one of those counts.
    row_by_row,
  };

  UpdateRule(std::string name, LearningRate rate, UnusedRows unused = UnusedRows::updated)
      : name_(std::move(name)), rate_(std::move(rate)), unused_(unused) {}

  // One variable's part of a step. Its values are f64 for an f64 variable, and otherwise f32.
  class Update {
   public:
    const Variable& variable() const { return variable_; }
    const Value& gradient() const { return gradient_; }
    // Whether the rule sees only some rows, as `UnusedRows` allows.
    bool is_rows() const { return static_cast<bool>(rows_); }
    Value rate() const;
    // The variable, before the step.
    Value value();
    // How many updates there have been, this one included, as f64.
    Value count();

    // State that has the variable's shape, as it was before the step.
    Value state(const std::string& name, double initial = 0);
    // These two give the new state. Steps that add at the same time lose nothing.
    Value set_state(const std::string& name, const Value& value);
    Value add_to_state(const std::string& name, const Value& delta, double initial = 0);

   private:
    friend UpdateRule;
    struct Shared;
    Update(Shared& shared, const Variable& variable, const Value& gradient);
    const Variable& kept(const std::string& name, double initial);
    Value read(const Variable& variable);
    void set(const Variable& variable, const Value& value);
    void add(const Variable& variable, const Value& delta);
    void subtract(const Value& amount);

    Shared& shared_;
    Variable variable_;
    // Only these rows take part, unless it is empty.
    Value rows_;
    // If it is not empty, which of `rows_` are not repeats.
    Value is_first_;
    Value gradient_;
    Effects reads_;
    std::vector<std::function<Effect()>> writes_;
  };

 private:
  // What to subtract from the variable.
  virtual Value change(Update& update) = 0;
  Effect update(const Values& gradients, const Variables& variables, const Effects& first,
                Location where) final;

  std::string name_;
  LearningRate rate_;
  UnusedRows unused_;
};

struct SGDOptions {
  LearningRate learning_rate = 0.01;
  // velocity = momentum * velocity + gradient, and the step follows the velocity.
  double momentum = 0;
  // The step follows momentum * velocity + gradient instead.
  bool nesterov = false;
  // The rows of an embedding that a step did not use stay as they are, and so does their velocity.
  bool lazy = false;
};

// Without momentum, or if it is lazy, it touches only the rows of an embedding that the step used.
class SGD final : public UpdateRule {
 public:
  explicit SGD(SGDOptions options = {}, Location where = here());
  bool is_lazy(const Variable&) const override { return options_.lazy; }
  bool needs_whole_variables() const override { return options_.lazy; }

 private:
  Value change(Update& update) override;
  SGDOptions options_;
};

struct AdamOptions {
  LearningRate learning_rate = 0.001;
  double beta1 = 0.9;
  double beta2 = 0.999;
  // Added to the root of the second moment before that is corrected for bias, as in Keras.
  double epsilon = 1e-7;
  // This makes it AdamW: each step also takes learning_rate * weight_decay of each variable away.
  double weight_decay = 0;
  // The variables that decay.
  VariableMask decayed;
  // The rows of an embedding that a step did not use stay as they are, and so do their moments.
  bool lazy = false;
};

// Keeps two moments for each variable, and updates every row of an embedding unless it is lazy.
class Adam final : public UpdateRule {
 public:
  explicit Adam(AdamOptions options = {}, Location where = here());
  bool is_lazy(const Variable&) const override { return options_.lazy; }
  bool needs_whole_variables() const override {
    return options_.lazy || !options_.decayed.is_all();
  }

 private:
  Value change(Update& update) override;
  AdamOptions options_;
};

struct AdagradOptions {
  LearningRate learning_rate = 0.01;
  // Of the sum of the gradient's squares.
  double initial_sum = 0.1;
  // Added under the root, as in Keras.
  double epsilon = 1e-7;
  // It changes no result. Accumulation and replicas then pass on only the rows that were used.
  bool lazy = false;
};

// It touches only the rows of an embedding that the step used.
class Adagrad final : public UpdateRule {
 public:
  explicit Adagrad(AdagradOptions options = {}, Location where = here());
  bool is_lazy(const Variable&) const override { return options_.lazy; }
  bool needs_whole_variables() const override { return options_.lazy; }

 private:
  Value change(Update& update) override;
  AdagradOptions options_;
};

struct RMSPropOptions {
  LearningRate learning_rate = 0.001;
  // How much of the mean square each step keeps.
  double decay = 0.9;
  double momentum = 0;
  // Added under the root, as in Keras.
  double epsilon = 1e-7;
};

// Divides each gradient by the root of its moving mean square.
class RMSProp final : public UpdateRule {
 public:
  explicit RMSProp(RMSPropOptions options = {}, Location where = here());

 private:
  Value change(Update& update) override;
  RMSPropOptions options_;
};

// An optimiser that changes what reaches another, of which it keeps a copy.
class OptimizerWrapper : public Optimizer {
 public:
  Values gradients(const Value& loss, const Variables& variables) override {
    return inner().gradients(loss, variables);
  }
  bool is_lazy(const Variable& variable) const override { return inner_.get().is_lazy(variable); }
  bool needs_whole_variables() const override { return inner_.get().needs_whole_variables(); }

 protected:
  OptimizerWrapper(std::in_place_t, AnyOptimizer inner) : inner_(std::move(inner)) {}
  Optimizer& inner() { return inner_.get(); }

 private:
  AnyOptimizer inner_;
};

struct ClipOptions {
  // First, each element is held within this distance of zero.
  std::optional<double> value;
  // Then all the gradients together are scaled down to at most this norm.
  std::optional<double> norm;
};

// Limits the gradients before `inner` sees them.
class Clipped final : public OptimizerWrapper {
 public:
  template <class Inner>
  Clipped(Inner inner, ClipOptions options)
      : OptimizerWrapper(std::in_place, std::move(inner)), options_(options) {}

 private:
  Effect update(const Values&, const Variables&, const Effects&, Location) override;
  ClipOptions options_;
};

// Updates the variables on every `steps`-th step, by the mean of those steps' gradients.
class Accumulated final : public OptimizerWrapper {
 public:
  template <class Inner>
  Accumulated(Inner inner, std::int64_t steps)
      : OptimizerWrapper(std::in_place, std::move(inner)), steps_(steps) {}

 private:
  Effect update(const Values&, const Variables&, const Effects&, Location) override;
  std::int64_t steps_;
};

struct LossScaleOptions {
  double initial = 32768;
  // The scale doubles after this many good steps in a row.
  std::int64_t growth_interval = 2000;
};

// For f16 arithmetic. It multiplies the loss by a scale, so that small gradients do not vanish, and
// divides the gradients by it. A step whose gradients are not finite is skipped, and halves it.
class LossScaled final : public OptimizerWrapper {
 public:
  template <class Inner>
  explicit LossScaled(Inner inner, LossScaleOptions options = {})
      : OptimizerWrapper(std::in_place, std::move(inner)), options_(options) {}

  Values gradients(const Value& loss, const Variables& variables) override;

 private:
  const Variable& scale(Graph graph);
  Effect update(const Values&, const Variables&, const Effects&, Location) override;
  LossScaleOptions options_;
};

}  // namespace weft
#pragma GCC visibility pop
