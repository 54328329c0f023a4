#pragma once

// The optimisers' arithmetic. A dense op runs a rule once on Prims, and a sparse op runs it on the
// numbers of each element. The parameters are the op's one option, then its inputs in order;
// references are variables.

#include <algorithm>
#include <cmath>
#include <concepts>

#include "core/text.h"
#include "program/ir/prim.h"
#include "weft/update_formulas.h"

namespace weft::update_rules {

using namespace formulas;

// What Prims have too.
using std::abs;
using std::exp;
using std::sqrt;
template <std::floating_point T>
T maximum(T x, std::type_identity_t<T> y) {
  return std::isnan(y) ? y : std::max(x, y);
}
template <std::floating_point T>
T pow(T x, T y) {
  return y == T(0.5) ? std::sqrt(x) : std::pow(x, y);
}
template <class X, class Y>
std::common_type_t<X, Y> where(bool condition, X x, Y y) {
  return condition ? x : y;
}
inline void check(bool holds, const char* message) { require(holds, message); }
using weft::maximum, weft::where;
inline Prim pow(Prim x, Prim y) { return map(Fn::pow, x, y); }

template <class N>
N sign(N x) {
  return where(x > 0, 1, where(x < 0, -1, x));
}

// Moves `x` towards zero by `amount`, and no further.
template <class N>
N shrink(N x, N amount) {
  return sign(x) * maximum(abs(x) - maximum(amount, 0), 0);
}

template <class N>
void move_average(N& average, N sample, N decay) {
  average = moving_average(average, sample, decay);
}

template <class N>
void check_penalties(N l1, N l2) {
  check(l1 >= 0, "l1 must not be negative");
  check(l2 >= 0, "l2 must not be negative");
}

template <class N>
void proximal_descent(bool, N& var, N rate, N l1, N l2, N grad) {
  var = shrink(var - grad * rate, rate * l1) / (1 + l2 * rate);
}

template <class N>
void momentum(bool nesterov, N& var, N& accum, N rate, N grad, N decay) {
  accum = with_momentum(accum, grad, decay);
  var = var - (nesterov ? with_momentum(accum, grad, decay) : accum) * rate;
}

template <class N>
void keras_momentum(bool nesterov, N& var, N& accum, N rate, N grad, N decay) {
  const N push = -(grad * rate);
  accum = with_momentum(accum, push, decay);
  var = var + (nesterov ? with_momentum(accum, push, decay) : accum);
}

template <class N>
void adagrad(bool update_slots, N& var, N& accum, N rate, N grad) {
  if (update_slots) accum = accum + grad * grad;
  var = var - grad * rate / sqrt(accum);
}

template <class N>
void adagrad_v2(bool update_slots, N& var, N& accum, N rate, N epsilon, N grad) {
  if (update_slots) accum = accum + grad * grad;
  var = var - over_root(grad * rate, accum, epsilon);
}

template <class N>
void proximal_adagrad(bool, N& var, N& accum, N rate, N l1, N l2, N grad) {
  check(rate > 0, "lr must be positive");
  check_penalties(l1, l2);
  accum = accum + grad * grad;
  proximal_descent(false, var, rate / sqrt(accum), l1, l2, grad);
}

template <class N>
void adagrad_dual_averaging(bool, N& var, N& sum, N& squares, N grad, N rate, N l1, N l2, N step) {
  sum = sum + grad;
  squares = squares + grad * grad;
  var = -rate * shrink(sum, l1 * step) / (l2 * step * rate + sqrt(squares));
}

template <class N>
void adadelta(bool, N& var, N& accum, N& accum_update, N rate, N rho, N epsilon, N grad) {
  move_average(accum, grad * grad, rho);
  const N update = sqrt(accum_update + epsilon) / sqrt(accum + epsilon) * grad;
  var = var - update * rate;
  move_average(accum_update, update * update, rho);
}

template <class N>
void rms_prop(bool, N& var, N& ms, N& mom, N rate, N rho, N decay, N epsilon, N grad) {
  move_average(ms, grad * grad, rho);
  mom = with_momentum(mom, over_padded_root(grad * rate, ms, epsilon), decay);
  var = var - mom;
}

template <class N>
void centered_rms_prop(bool, N& var, N& mg, N& ms, N& mom, N rate, N rho, N decay, N epsilon,
                       N grad) {
  move_average(ms, grad * grad, rho);
  move_average(mg, grad, rho);
  mom = with_momentum(mom, over_padded_root(grad * rate, ms - mg * mg, epsilon), decay);
  var = var - mom;
}

// `pull` is what joins the linear term: the gradient, and perhaps a shrinkage.
template <class N>
void follow_leader(bool scaled, N& var, N& accum, N& linear, N grad, N pull, N rate, N l1, N l2,
                   N power) {
  check(scaled ? rate >= 0 : rate > 0, "lr must be positive");
  check(power <= 0, "lr_power must not be positive");
  check_penalties(l1, l2);
  const N before = pow(accum, -power);
  accum = accum + grad * grad;
  const N after = pow(accum, -power);
  const N drift = (after - before) * var;
  linear = linear + (scaled ? pull * rate - drift : pull - drift / rate);
  const N threshold = scaled ? l1 * rate : l1;
  const N curvature = scaled ? after + 2 * l2 * rate : after / rate + 2 * l2;
  var = where(abs(linear) > threshold, -shrink(linear, threshold) / curvature, 0);
}

template <class N>
void ftrl(bool scaled, N& var, N& accum, N& linear, N grad, N rate, N l1, N l2, N power) {
  follow_leader(scaled, var, accum, linear, grad, grad, rate, l1, l2, power);
}

template <class N>
void ftrl_v2(bool scaled, N& var, N& accum, N& linear, N grad, N rate, N l1, N l2, N shrinkage,
             N power) {
  check(shrinkage >= 0, "l2_shrinkage must not be negative");
  follow_leader(scaled, var, accum, linear, grad, grad + 2 * shrinkage * var, rate, l1, l2, power);
}

// The rules from here on have no sparse form.

inline void gradient_descent(bool, Prim& var, Prim rate, Prim grad) { var = var - grad * rate; }

inline void adam(bool nesterov, Prim& var, Prim& m, Prim& v, Prim beta1_power, Prim beta2_power,
                 Prim rate, Prim beta1, Prim beta2, Prim epsilon, Prim grad) {
  move_average(m, grad, beta1);
  move_average(v, grad * grad, beta2);
  Prim direction = m;
  if (nesterov) move_average(direction, grad, beta1);
  var = var - over_root(direction * (rate * bias_correction(beta1_power, beta2_power)), v, epsilon);
}

inline void amsgrad(bool, Prim& var, Prim& m, Prim& v, Prim& peak, Prim beta1_power,
                    Prim beta2_power, Prim rate, Prim beta1, Prim beta2, Prim epsilon, Prim grad) {
  move_average(m, grad, beta1);
  move_average(v, grad * grad, beta2);
  peak = maximum(peak, v);
  var = var - over_root(m * (rate * bias_correction(beta1_power, beta2_power)), peak, epsilon);
}

inline void ada_max(bool, Prim& var, Prim& m, Prim& v, Prim beta1_power, Prim rate, Prim beta1,
                    Prim beta2, Prim epsilon, Prim grad) {
  move_average(m, grad, beta1);
  v = maximum(beta2 * v, abs(grad));
  var = var - rate / (1 - beta1_power) * (m / (v + epsilon));
}

inline void add_sign(bool, Prim& var, Prim& m, Prim rate, Prim alpha, Prim sign_decay, Prim beta,
                     Prim grad) {
  move_average(m, grad, beta);
  var = var - rate * (alpha + sign_decay * sign(grad) * sign(m)) * grad;
}

inline void power_sign(bool, Prim& var, Prim& m, Prim rate, Prim log_base, Prim sign_decay,
                       Prim beta, Prim grad) {
  move_average(m, grad, beta);
  var = var - rate * exp(log_base * sign_decay * sign(grad) * sign(m)) * grad;
}

}  // namespace weft::update_rules
