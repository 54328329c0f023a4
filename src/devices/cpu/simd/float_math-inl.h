// Functions of f32 vectors, good to a few units in the last place over the whole range.
// Highway includes this once for each instruction set.

#if defined(WEFT_FLOAT_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_FLOAT_MATH_INL_H
#undef WEFT_FLOAT_MATH_INL_H
#else
#define WEFT_FLOAT_MATH_INL_H
#endif

#include <hwy/highway.h>

#include <limits>

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using FloatTag = hn::CappedTag<float, 16>;
using IntTag = hn::RebindToSigned<FloatTag>;
using Floats = hn::Vec<FloatTag>;

HWY_INLINE Floats all(float value) { return hn::Set(FloatTag(), value); }

// Words whose upper halves are the nearest bf16s, as core's `converter` gives them.
HWY_INLINE hn::Vec<IntTag> near_bf16(Floats x) {
  const auto word = [](std::uint32_t bits) HWY_ATTR { return hn::Set(IntTag(), int(bits)); };
  const auto bits = hn::BitCast(IntTag(), x), is_odd = hn::And(hn::ShiftRight<16>(bits), word(1));
  return hn::IfThenElse(hn::RebindMask(IntTag(), hn::Eq(x, x)),
                        hn::Add(hn::Add(bits, word(0x7FFF)), is_odd),
                        hn::OrAnd(word(0x7FC00000), bits, word(0x80000000)));
}

// The coefficients start with the constant one.
template <class... Rest>
HWY_INLINE Floats polynomial(Floats x, float first, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return all(first);
  } else {
    return hn::MulAdd(polynomial(x, rest...), x, all(first));
  }
}

// ln 2 in two parts, of which the first has so few bits that its multiples are exact.
constexpr float ln2_high = 0.693359375f, ln2_low = -2.12194440e-4f;

HWY_INLINE Floats power_of_two(hn::Vec<IntTag> exponent) {
  return hn::BitCast(FloatTag(), hn::ShiftLeft<23>(hn::Add(exponent, hn::Set(IntTag(), 127))));
}

HWY_INLINE Floats exp(Floats x) {
  const Floats bounded = hn::Min(all(89), hn::Max(all(-104), x));
  const Floats n = hn::Round(hn::Mul(bounded, all(1.44269504f)));
  const Floats r = hn::NegMulAdd(n, all(ln2_low), hn::NegMulAdd(n, all(ln2_high), bounded));
  const Floats series =
      polynomial(r, 1, 1, 1 / 2.f, 1 / 6.f, 1 / 24.f, 1 / 120.f, 1 / 720.f, 1 / 5040.f);
#if HWY_TARGET <= HWY_AVX3
  // Here the bounds have let a NaN through.
  return Floats{_mm512_maskz_scalef_ps(0xFFFF, series.raw, n.raw)};
#else
  // In two factors, so that overflow and underflow come out of the multiplication.
  const auto whole = hn::ConvertTo(IntTag(), n), half = hn::ShiftRight<1>(whole);
  const Floats result =
      hn::Mul(hn::Mul(series, power_of_two(half)), power_of_two(hn::Sub(whole, half)));
  return hn::IfThenElse(hn::IsNaN(x), x, result);
#endif
}

HWY_INLINE Floats log(Floats x) {
  using Limits = std::numeric_limits<float>;
  // x = 2^n m, with m between the square roots of 1/2 and 2. Then log m = 2 atanh s.
  const auto bits = hn::BitCast(IntTag(), x);
  const auto exponent = hn::ShiftRight<23>(hn::Sub(bits, hn::Set(IntTag(), 0x3f3504f3)));
  const Floats m = hn::BitCast(FloatTag(), hn::Sub(bits, hn::ShiftLeft<23>(exponent)));
  const Floats n = hn::ConvertTo(FloatTag(), exponent);
  const Floats s = hn::Div(hn::Sub(m, all(1)), hn::Add(m, all(1)));
  const Floats series =
      hn::Mul(s, polynomial(hn::Mul(s, s), 2, 2 / 3.f, 2 / 5.f, 2 / 7.f, 2 / 9.f));
  Floats result = hn::MulAdd(n, all(ln2_high), hn::MulAdd(n, all(ln2_low), series));
  result = hn::IfThenElse(hn::Lt(x, all(Limits::infinity())), result, x);
  result = hn::IfThenElse(hn::Lt(x, all(0)), all(Limits::quiet_NaN()), result);
  return hn::IfThenElse(hn::Eq(x, all(0)), all(-Limits::infinity()), result);
}

HWY_INLINE Floats log1p(Floats x) {
  // The second factor undoes the rounding of 1 + x.
  const Floats sum = hn::Add(x, all(1)), rounded = hn::Sub(sum, all(1));
  const Floats correction = hn::IfThenElse(hn::Eq(rounded, x), all(1), hn::Div(x, rounded));
  return hn::IfThenElse(hn::Eq(rounded, all(0)), x, hn::Mul(log(sum), correction));
}

HWY_INLINE Floats sigmoid(Floats x) { return hn::Div(all(1), hn::Add(all(1), exp(hn::Neg(x)))); }

HWY_INLINE Floats tanh(Floats x) {
  const Floats size = hn::Abs(x);
  const Floats near_zero = hn::Mul(x, polynomial(hn::Mul(x, x), 1, -1 / 3.f, 2 / 15.f, -17 / 315.f,
                                                 62 / 2835.f, -1382 / 155925.f));
  const Floats far = hn::Sub(all(1), hn::Div(all(2), hn::Add(exp(hn::Add(size, size)), all(1))));
  return hn::IfThenElse(hn::Lt(size, all(0.35f)), near_zero, hn::CopySign(far, x));
}

// For x of either sign, erfc |x|, by the Chebyshev fit of Numerical Recipes, section 6.2.
HWY_INLINE Floats erfc_of_size(Floats x) {
  const Floats t = hn::Div(all(1), hn::MulAdd(hn::Abs(x), all(0.5f), all(1)));
  const Floats fit =
      polynomial(t, -1.26551223f, 1.00002368f, 0.37409196f, 0.09678418f, -0.18628806f, 0.27886807f,
                 -1.13520398f, 1.48851587f, -0.82215223f, 0.17087277f);
  return hn::Mul(t, exp(hn::NegMulAdd(x, x, fit)));
}

HWY_INLINE Floats erfc(Floats x) {
  const Floats tail = erfc_of_size(x);
  const Floats result = hn::IfThenElse(hn::Lt(x, all(0)), hn::Sub(all(2), tail), tail);
  return hn::IfThenElse(hn::Eq(x, all(0)), all(1), result);
}

// A minimax fit, within 2e-8 up to where the function rounds to one.
HWY_INLINE Floats erf(Floats x) {
  const Floats size = hn::Abs(x), square = hn::Mul(x, x);
  const Floats above = polynomial(square, 1.12837915f, 0.190392101f, 0.0527468406f, 0.00376500267f,
                                  0.000284869262f, 2.05020413e-6f);
  const Floats below = polynomial(square, 1, 0.502063351f, 0.114103187f, 0.0149679908f,
                                  0.00116238694f, 3.80922174e-5f);
  const Floats fit = hn::Div(hn::Mul(size, above), below);
  return hn::CopySignToAbs(
      hn::IfThenElse(hn::Or(hn::Gt(size, all(3.92f)), hn::Gt(fit, all(1))), all(1), fit), x);
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
