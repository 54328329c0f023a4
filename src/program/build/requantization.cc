#include "program/build/requantization.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "program/build/derivations.h"

namespace weft {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

// clamp(round(f32(sums - center) * scale + bias + residual) + zero), less the parts that it lacks.
struct Chain {
  bool is_clamped() const { return low > -infinity || high < infinity; }

  // Whether the chain can also hold `fn` of itself and `term`, which it then does.
  bool extend(Fn fn, Prim term) {
    if (term.dtype() == i32) return extend_center(fn, unrepeated(term));
    const std::optional<double> number = uniform_value(term);
    if (number && std::isnan(*number)) return false;
    if (fn == Fn::min || fn == Fn::max) return number && clamp(fn, *number);
    if (fn == Fn::add) return is_rounded ? number && shift(*number) : add(term);
    if (is_rounded) return false;
    if (fn == Fn::mul && !scale && !bias && !residual && !is_clamped())
      return bool(scale = unrepeated(term));
    return (fn == Fn::mul || fn == Fn::div) && scale && number > 0 && rescale(fn, *number);
  }

  bool round() {
    low = std::nearbyint(low);
    high = std::nearbyint(high);
    return !std::exchange(is_rounded, true);
  }

  Prim sums, center, scale, bias, residual;
  bool is_rounded = false;
  double zero = 0, low = -infinity, high = infinity;

 private:
  bool extend_center(Fn fn, Prim term) {
    if (fn != Fn::add && fn != Fn::sub) return false;
    const Prim before = center ? center : full(term.builder(), i32, {}, 0);
    center = fn == Fn::add ? before - term : center ? center + term : term;
    return true;
  }

  bool clamp(Fn fn, double bound) {
    for (double* end : {&low, &high})
      *end = fn == Fn::min ? std::min(*end, bound) : std::max(*end, bound);
    return true;
  }

  bool shift(double by) {
    for (double* part : {&zero, &low, &high}) *part += by;
    return by == std::nearbyint(by) && std::abs(zero) < 1 << 16;
  }

  bool add(Prim term) {
    if (is_clamped()) return false;
    const bool repeats = unrepeated(term).count() < term.count();
    Prim& part = repeats || term.count() == term.shape()[-1] ? bias : residual;
    part = part ? part + term : term;
    return true;
  }

  bool rescale(Fn fn, double factor) {
    for (Prim* part : {&scale, &bias, &residual}) {
      if (*part) *part = map(fn, *part, factor);
    }
    for (double* end : {&low, &high})
      *end = fn == Fn::mul ? float(*end) * float(factor) : float(*end) / float(factor);
    return std::isfinite(factor);
  }
};

// `budget` is how many more applications may be looked at.
std::optional<Chain> chain_of(Prim x, int& budget) {
  ProgramBuilder& program = x.builder();
  if (program.holds_sums_of_codes(x)) return Chain{x};
  const ProgramBuilder::Application* application = program.application_behind(x);
  if (!application || (x.dtype() != f32 && x.dtype() != i32) || --budget < 0) return std::nullopt;
  const Fn fn = application->fn;
  const Prims in = operands_behind(x, fn);
  if (arity(fn) == 1) {
    // An f32 that was cast to i32 is no longer what it was.
    const bool passes = fn == Fn::round || (fn == Fn::cast && (x.dtype() == f32 || in[0].dtype() == i32));
    std::optional<Chain> chain = passes ? chain_of(in[0], budget) : std::nullopt;
    return chain && (fn == Fn::cast || chain->round()) ? chain : std::nullopt;
  }
  const int sides = arity(fn) > 2 ? 0 : fn == Fn::sub || fn == Fn::div ? 1 : 2;
  for (int side = 0; side < sides; ++side) {
    std::optional<Chain> chain = chain_of(in[side], budget);
    if (chain && chain->extend(fn, in[1 - side])) return chain;
  }
  return std::nullopt;
}

}  // namespace

Prim requantized(Prim x, DType dtype) {
  if (x.dtype() != f32 || x.rank() == 0 || !x.builder().product_rules().takes_narrow) return {};
  int budget = 24;
  const std::optional<Chain> chain = chain_of(x, budget);
  if (!chain || !chain->is_rounded || !chain->is_clamped()) return {};
  Prim y = cast(chain->center ? chain->sums - chain->center : chain->sums, f32);
  if (chain->scale) y = y * chain->scale;
  if (chain->bias) y = y + chain->bias;
  if (chain->residual) y = y + chain->residual;
  y = map(Fn::round, y);
  if (chain->zero != 0) y = y + chain->zero;
  y = minimum(maximum(y, chain->low), chain->high);
  return in_memory_order(y, [&](Prim values) { return x.builder().apply(Fn::cast, {values}, dtype); });
}

}  // namespace weft
