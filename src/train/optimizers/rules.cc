#include "train/settings.h"
#include "weft/ops/math.h"
#include "weft/optimizers.h"

namespace weft {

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
        update.set_state("velocity", update.state("velocity") * momentum + direction);
    direction = options_.nesterov ? velocity * momentum + direction : velocity;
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
  // Both corrections for bias, in one scalar.
  const Value correction = sqrt(1 - pow(beta2, time)) / (1 - pow(beta1, time));
  const Value step_size = update.rate() * cast(correction, gradient.dtype());
  const Value m = update.set_state("m", update.state("m") * beta1 + gradient * (1 - beta1));
  const Value v = update.set_state("v", update.state("v") * beta2 + square(gradient) * (1 - beta2));
  const Value step = m * step_size / (sqrt(v) + options_.epsilon);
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
  return update.gradient() * update.rate() * rsqrt(total + options_.epsilon);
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
      "mean_square", update.state("mean_square") * decay + square(update.gradient()) * (1 - decay));
  const Value step = update.gradient() * update.rate() * rsqrt(mean_square + options_.epsilon);
  if (options_.momentum == 0) return step;
  return update.set_state("velocity", update.state("velocity") * options_.momentum + step);
}

}  // namespace weft
