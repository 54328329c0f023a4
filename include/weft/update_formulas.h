#pragma once

// The arithmetic of the optimisers, for Values or any other kind of number. `Setting` is that kind
// too, or a plain number.

#include <cmath>

namespace weft::formulas {

using std::sqrt;

template <class N, class Setting>
N moving_average(const N& average, const N& sample, const Setting& decay) {
  return average + (sample - average) * (1 - decay);
}

// With Nesterov's momentum, the direction is this once more, of the new velocity.
template <class N, class Setting>
N with_momentum(const N& velocity, const N& push, const Setting& momentum) {
  return velocity * momentum + push;
}

// Both of Adam's corrections for bias, from its betas to the power of the step's number.
template <class N>
N bias_correction(const N& beta1_power, const N& beta2_power) {
  return sqrt(1 - beta2_power) / (1 - beta1_power);
}

// Adam adds epsilon after the root, and RMSProp under it.
template <class N, class Setting>
N over_root(const N& push, const N& mean_square, const Setting& epsilon) {
  return push / (sqrt(mean_square) + epsilon);
}

template <class N, class Setting>
N over_padded_root(const N& push, const N& mean_square, const Setting& epsilon) {
  return push / sqrt(mean_square + epsilon);
}

}  // namespace weft::formulas
