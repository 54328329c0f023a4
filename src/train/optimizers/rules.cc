#include "train/optimizers/adam_step.h"
#include "train/settings.h"
#include "weft/ops/math.h"
#include "weft/optimizers.h"
#include "weft/update_formulas.h"

namespace weft {

using namespace formulas;

SGD::SGD(SGDOptions options, Location where)
    : UpdateRule("sgd", options.learning_rate,
                 options.momentum == 0 ? UnusedRows::linear
                 : options.lazy        ? UnusedRows::row_by_row
                                       : UnusedRows::updated),
      options_(std::move(options)) {
  train::expect_fraction(options_.momentum, "momentum", where);
}

Value SGD::change(Update& update) {
  const double momentum = options_.momentum;
  Value direction = update.gradient();
  if (momentum != 0) {
    const Value velocity =
        update.set_state("velocity", with_momentum(update.state("velocity"), direction, momentum));
    direction = options_.nesterov ? with_momentum(velocity, direction, momentum) : velocity;
  }
  return direction * update.rate();
}

Adam::Adam(AdamOptions options, Location where)
    : UpdateRule("adam", options.learning_rate,
                 options.lazy ? UnusedRows::row_by_row : UnusedRows::updated),
      options_(std::move(options)) {
  train::check_adam_options(options_, where);
}

Value Adam::change(Update& update) {
  return train::with_decay(train::adam_step(update, options_), update, options_);
}

Adagrad::Adagrad(AdagradOptions options, Location where)
    : UpdateRule("adagrad", options.learning_rate, UnusedRows::row_by_row),
      options_(std::move(options)) {
  train::expect_epsilon(options_.epsilon, where);
  train::expect(options_.initial_sum >= 0, "initial_sum must not be negative", where);
}

Value Adagrad::change(Update& update) {
  const Value total =
      update.add_to_state("squares", square(update.gradient()), options_.initial_sum);
  return over_padded_root(update.gradient() * update.rate(), total, options_.epsilon);
}

RMSProp::RMSProp(RMSPropOptions options, Location where)
    : UpdateRule("rmsprop", options.learning_rate), options_(std::move(options)) {
  train::expect_fraction(options_.decay, "decay", where);
  train::expect_fraction(options_.momentum, "momentum", where);
  train::expect_epsilon(options_.epsilon, where);
}

Value RMSProp::change(Update& update) {
  const double decay = options_.decay;
  const Value mean_square = update.set_state(
      "mean_square", moving_average(update.state("mean_square"), square(update.gradient()), decay));
  const Value step =
      over_padded_root(update.gradient() * update.rate(), mean_square, options_.epsilon);
  if (options_.momentum == 0) return step;
  return update.set_state("velocity",
                          with_momentum(update.state("velocity"), step, options_.momentum));
}

}  // namespace weft
