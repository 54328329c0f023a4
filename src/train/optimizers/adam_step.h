#pragma once

// What Adam and Muon share. `update` is an UpdateRule::Update, and `options` are either's.

#include "train/settings.h"
#include "weft/ops/math.h"
#include "weft/update_formulas.h"

namespace weft::train {

void check_adam_options(const auto& options, Location where) {
  expect_fraction(options.beta1, "beta1", where);
  expect_fraction(options.beta2, "beta2", where);
  expect_epsilon(options.epsilon, where);
  expect(options.weight_decay >= 0, "weight_decay must not be negative", where);
}

Value adam_step(auto& update, const auto& options) {
  using namespace formulas;
  const double beta1 = options.beta1, beta2 = options.beta2;
  const Value& gradient = update.gradient();
  const Value time = update.count();
  const Value correction = bias_correction(pow(beta1, time), pow(beta2, time));
  const Value step_size = update.rate() * cast(correction, gradient.dtype());
  const Value m = update.set_state("m", moving_average(update.state("m"), gradient, beta1));
  const Value v = update.set_state("v", moving_average(update.state("v"), square(gradient), beta2));
  return over_root(m * step_size, v, options.epsilon);
}

Value with_decay(const Value& step, auto& update, const auto& options) {
  if (options.weight_decay == 0 || !options.decayed.contains(update.variable())) return step;
  return step + update.value() * (update.rate() * options.weight_decay);
}

}  // namespace weft::train
