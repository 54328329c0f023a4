// Functions that Highway has in vectors, or that follow from those.
// Each holds over a range, outside which an element gets the
// C library's, so that its result depends on nothing but itself.

#include <numbers>

#include "devices/cpu/map/scalar_functions.h"
#include "devices/cpu/map/tiles.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "devices/cpu/simd/library_math.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// Highway must come first.
#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Stirling's series, once the argument has been moved up by eight.
template <class Tag>
HWY_INLINE hn::Vec<Tag> log_gamma(Tag tag, hn::Vec<Tag> x) {
  const auto all = [tag](double value) HWY_ATTR { return hn::Set(tag, value); };
  // x (x + 1) ... (x + 7), by pairs from the ends.
  const auto ends = hn::Mul(x, hn::Add(x, all(7)));
  const auto rising = hn::Mul(hn::Mul(ends, hn::Add(ends, all(6))),
                              hn::Mul(hn::Add(ends, all(10)), hn::Add(ends, all(12))));
  const auto z = hn::Add(x, all(8)), inverse = hn::Div(all(1), z);
  auto series = all(1 / 156.0);
  for (const double term :
       {-691 / 360360.0, 1 / 1188.0, -1 / 1680.0, 1 / 1260.0, -1 / 360.0, 1 / 12.0})
    series = hn::MulAdd(series, hn::Mul(inverse, inverse), all(term));
  const auto rest = hn::MulAdd(series, inverse, hn::Sub(all(0.918938533204672742), z));
  const auto shifted = hn::MulAdd(hn::Sub(z, all(0.5)), hn::Log(tag, z), rest);
  return hn::IfThenZeroElse(hn::Or(hn::Eq(x, all(1)), hn::Eq(x, all(2))),
                            hn::Sub(shifted, hn::Log(tag, rising)));
}

template <Fn fn, class Tag>
HWY_INLINE hn::Vec<Tag> within_range(Tag tag, hn::Vec<Tag> x) {
  const auto one = hn::Set(tag, 1);
  if constexpr (fn == Fn::sin) return hn::Sin(tag, x);
  if constexpr (fn == Fn::cos) return hn::Cos(tag, x);
  if constexpr (fn == Fn::tan) return hn::Div(hn::Sin(tag, x), hn::Cos(tag, x));
  if constexpr (fn == Fn::acos) return hn::Acos(tag, x);
  if constexpr (fn == Fn::acosh) return hn::Acosh(tag, x);
  if constexpr (fn == Fn::exp) return hn::Exp(tag, x);
  if constexpr (fn == Fn::log) return hn::Log(tag, x);
  if constexpr (fn == Fn::lgamma) return log_gamma(tag, x);
  if constexpr (fn == Fn::sigmoid) return hn::Div(one, hn::Add(one, hn::Exp(tag, hn::Neg(x))));
  if constexpr (fn == Fn::cosh) {
    const auto power = hn::Exp(tag, hn::Abs(x));
    return hn::Mul(hn::Add(power, hn::Div(one, power)), hn::Set(tag, 0.5));
  }
  // These keep the sign of a zero.
  if constexpr (fn == Fn::expm1) return hn::CopySign(hn::Expm1(tag, x), x);
  if constexpr (fn == Fn::log1p) return hn::CopySign(hn::Log1p(tag, x), x);
  if constexpr (fn == Fn::asin) return hn::CopySign(hn::Asin(tag, x), x);
  if constexpr (fn == Fn::atan) return hn::CopySign(hn::Atan(tag, x), x);
  if constexpr (fn == Fn::sinh) return hn::CopySign(hn::Sinh(tag, x), x);
  if constexpr (fn == Fn::tanh) return hn::CopySign(hn::Tanh(tag, x), x);
  if constexpr (fn == Fn::asinh) return hn::CopySign(hn::Asinh(tag, x), x);
  if constexpr (fn == Fn::atanh) return hn::CopySign(hn::Atanh(tag, x), x);
}

template <class T>
constexpr std::pair<T, T> range_of(Fn fn) {
  constexpr T exponent = sizeof(T) == 4 ? 80 : 700, large = T(1e30);
  switch (fn) {
    case Fn::sin:
    case Fn::cos:
    case Fn::tan: return {-39000, 39000};
    case Fn::asin:
    case Fn::acos: return {-1, 1};
    case Fn::atanh: return {T(-0.9999), T(0.9999)};
    case Fn::acosh: return {1, large};
    case Fn::log:
    case Fn::lgamma: return {1 / large, large};
    case Fn::log1p: return {0, large};
    case Fn::atan:
    case Fn::asinh: return {-large, large};
    default: return {-exponent, exponent};
  }
}

// Takes from `holds` the lanes that are out of its range.
template <Fn fn, class Tag>
HWY_INLINE hn::Vec<Tag> approximate(Tag tag, hn::Vec<Tag> x, hn::Vec<Tag> y, hn::Mask<Tag>& holds) {
  using T = hn::TFromD<Tag>;
  const auto zero = hn::Zero(tag);
  if constexpr (fn == Fn::pow) {
    const auto power =
        approximate<Fn::exp>(tag, hn::Mul(y, approximate<Fn::log>(tag, x, x, holds)), y, holds);
    const auto is_zero = hn::And(hn::Eq(hn::CopySign(hn::Set(tag, 1), x), hn::Set(tag, 1)),
                                 hn::And(hn::Eq(x, zero), hn::Gt(y, zero)));
    holds = hn::Or(holds, is_zero);
    return hn::IfThenZeroElse(is_zero, power);
  } else if constexpr (fn == Fn::rem) {
    // Exact for f32s in f64.
    const auto times = hn::Trunc(hn::Div(x, y));
    holds = hn::And(hn::Lt(hn::Abs(times), hn::Set(tag, 0x1p24)),
                    hn::Lt(hn::Abs(y), hn::Set(tag, 1e39)));
    return hn::CopySign(hn::NegMulAdd(times, y, x), x);
  } else if constexpr (fn == Fn::atan2) {
    const auto angle = approximate<Fn::atan>(tag, hn::Div(x, y), y, holds);
    const auto turn = hn::CopySign(hn::Set(tag, std::numbers::pi_v<T>), x);
    return hn::IfThenElse(hn::Lt(y, zero), hn::Add(angle, turn), angle);
  } else {
    constexpr std::pair<T, T> range = range_of<T>(fn);
    holds = hn::And(holds, hn::And(hn::Ge(x, hn::Set(tag, range.first)),
                                   hn::Le(x, hn::Set(tag, range.second))));
    return within_range<fn>(tag, x);
  }
}

// It computes in `Wide`.
template <Fn fn, class T, class Wide>
void apply(const Tile& tile) {
  const hn::CappedTag<Wide, tile_group> wide;
  const hn::Rebind<T, decltype(wide)> tag;
  constexpr int64_t lanes = hn::MaxLanes(wide);
  const T *const x = static_cast<const T*>(tile.in[0]), *const y = static_cast<const T*>(
                                                            tile.in[arity(fn) - 1]);
  T* const out = static_cast<T*>(tile.out);
  for (int64_t i = 0, count = tile.count; i < count; i += lanes) {
    const auto a = hn::LoadU(tag, x + i), b = hn::LoadU(tag, y + i);
    auto holds = hn::FirstN(wide, lanes);
    hn::Vec<decltype(tag)> result;
    if constexpr (std::is_same_v<T, Wide>) {
      result = approximate<fn>(wide, a, b, holds);
    } else {
      result = hn::DemoteTo(
          tag, approximate<fn>(wide, hn::PromoteTo(wide, a), hn::PromoteTo(wide, b), holds));
    }
    hn::StoreU(result, tag, out + i);
    if (HWY_LIKELY(hn::AllTrue(wide, holds))) continue;
    T firsts[lanes], seconds[lanes];
    Wide is_done[lanes];
    hn::StoreU(a, tag, firsts);
    hn::StoreU(b, tag, seconds);
    hn::StoreU(hn::IfThenElseZero(holds, hn::Set(wide, 1)), wide, is_done);
    for (int64_t k = 0; k < std::min(lanes, count - i); ++k) {
      if (is_done[k] != 0) continue;
      if constexpr (arity(fn) == 1) out[i + k] = compute<fn>(firsts[k]);
      if constexpr (arity(fn) == 2) out[i + k] = compute<fn>(firsts[k], seconds[k]);
    }
  }
}

template <class T, class Wide, Fn... fns>
TileLoop loop_among(Fn fn) {
  TileLoop found = nullptr;
  ((found = fn == fns ? apply<fns, T, Wide> : found), ...);
  return found;
}

template <class T, Fn... more>
TileLoop loop_in(Fn fn) {
  using enum Fn;
  return loop_among<T, T, sin, cos, tan, asin, acos, atan, atan2, expm1, sinh, cosh, asinh, acosh,
                    atanh, more...>(fn);
}

TileLoop find_library_loop(Fn fn, DType dtype) {
  using enum Fn;
  // With one lane, the C library's functions are better.
  if (hn::MaxLanes(hn::ScalableTag<double>()) == 1) return nullptr;
  if (dtype == f64) return loop_in<double, exp, log, log1p, tanh, sigmoid>(fn);
  if (dtype != f32) return nullptr;
  // These lose digits on the way.
  const TileLoop in_f64 = loop_among<float, double, pow, rem, lgamma>(fn);
  return in_f64 ? in_f64 : loop_in<float>(fn);
}

}  // namespace
}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {

HWY_EXPORT(find_library_loop);

TileLoop library_loop(Fn fn, DType dtype) {
  return HWY_DYNAMIC_DISPATCH(find_library_loop)(fn, dtype);
}

}  // namespace weft::cpu
#endif
