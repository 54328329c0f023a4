#include "train/settings.h"
#include "weft/ops/math.h"
#include "weft/optimizers.h"
#include "weft/update_formulas.h"

namespace weft {

using namespace formulas;

SGD::SGD(SGDOptions options, Location where)
    : UpdateRule("sgd", options.learning_rate,
                 options.momentum == 0 ? UnusedRows::linear : UnusedRows::updated),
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
    : UpdateRule("adam", options.learning_rate), options_(std::move(options)) {
  train::expect_fraction(options_.beta1, "beta1", where);
  train::expect_fraction(options_.beta2, "beta2", where);
  train::expect_epsilon(options_.epsilon, where);
  train::expect(options_.weight_decay >= 0, "weight_decay must not be negative", where);
}

Value Adam::change(Update& update) {
  const double beta1 = options_.beta1, beta2 = options_.beta2;
  const Value& gradient = update.gradient();
  const Value time = update.count();
  const Value correction = bias_correction(pow(beta1, time), pow(beta2, time));
  const Value step_size = update.rate() * cast(correction, gradient.dtype());
  const Value m = update.set_state("m", moving_average(update.state("m"), gradient, beta1));
  const Value v = update.set_state("v", moving_average(update.state("v"), square(gradient), beta2));
  const Value step = over_root(m * step_size, v, options_.epsilon);
  if (options_.weight_decay == 0) return step;
  return step + update.value() * (update.rate() * options_.weight_decay);
}

Adagrad::Adagrad(AdagradOptions options, Location where)
    : UpdateRule("adagrad", options.learning_rate, UnusedRows::skipped),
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
