// Functions that Highway has in vectors. Each holds over a range, outside which an element gets the
// C library's, so that its result depends on nothing but itself.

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

template <Fn fn, class Tag>
HWY_INLINE hn::Vec<Tag> within_range(Tag tag, hn::Vec<Tag> x) {
  const auto one = hn::Set(tag, 1);
  if constexpr (fn == Fn::sin) return hn::Sin(tag, x);
  if constexpr (fn == Fn::cos) return hn::Cos(tag, x);
  if constexpr (fn == Fn::acos) return hn::Acos(tag, x);
  if constexpr (fn == Fn::exp) return hn::Exp(tag, x);
  if constexpr (fn == Fn::log) return hn::Log(tag, x);
  if constexpr (fn == Fn::sigmoid) return hn::Div(one, hn::Add(one, hn::Exp(tag, hn::Neg(x))));
  // These keep the sign of a zero.
  if constexpr (fn == Fn::expm1) return hn::CopySign(hn::Expm1(tag, x), x);
  if constexpr (fn == Fn::log1p) return hn::CopySign(hn::Log1p(tag, x), x);
  if constexpr (fn == Fn::asin) return hn::CopySign(hn::Asin(tag, x), x);
  if constexpr (fn == Fn::atan) return hn::CopySign(hn::Atan(tag, x), x);
  if constexpr (fn == Fn::sinh) return hn::CopySign(hn::Sinh(tag, x), x);
  if constexpr (fn == Fn::tanh) return hn::CopySign(hn::Tanh(tag, x), x);
}

template <class T>
constexpr std::pair<T, T> range_of(Fn fn) {
  constexpr T exponent = sizeof(T) == 4 ? 80 : 700, large = T(1e30);
  switch (fn) {
    case Fn::sin:
    case Fn::cos: return {-39000, 39000};
    case Fn::asin:
    case Fn::acos: return {-1, 1};
    case Fn::log: return {1 / large, large};
    case Fn::log1p: return {0, large};
    case Fn::atan: return {-large, large};
    default: return {-exponent, exponent};
  }
}

template <Fn fn, class T>
void apply(const Tile& tile) {
  const hn::CappedTag<T, tile_group> tag;
  constexpr int64_t lanes = hn::MaxLanes(tag);
  constexpr std::pair<T, T> range = range_of<T>(fn);
  const T* const in = static_cast<const T*>(tile.in[0]);
  T* const out = static_cast<T*>(tile.out);
  for (int64_t i = 0, count = tile.count; i < count; i += lanes) {
    const auto x = hn::LoadU(tag, in + i);
    const auto is_inside =
        hn::And(hn::Ge(x, hn::Set(tag, range.first)), hn::Le(x, hn::Set(tag, range.second)));
    hn::StoreU(hn::IfThenElse(is_inside, within_range<fn>(tag, x), x), tag, out + i);
    if (HWY_LIKELY(hn::AllTrue(tag, is_inside))) continue;
    T given[lanes];
    hn::StoreU(x, tag, given);
    for (int64_t k = 0; k < std::min(lanes, count - i); ++k) {
      if (!(given[k] >= range.first && given[k] <= range.second))
        out[i + k] = compute<fn>(given[k]);
    }
  }
}

template <class T, Fn... fns>
TileLoop loop_among(Fn fn) {
  TileLoop found = nullptr;
  ((found = fn == fns ? apply<fns, T> : found), ...);
  return found;
}

TileLoop find_library_loop(Fn fn, DType dtype) {
  using enum Fn;
  // With one lane, the C library's functions are better.
  if (hn::MaxLanes(hn::ScalableTag<double>()) == 1 || (dtype != f32 && dtype != f64))
    return nullptr;
  return dtype == f32 ? loop_among<float, sin, cos, asin, acos, atan, expm1, sinh>(fn)
                      : loop_among<double, sin, cos, asin, acos, atan, expm1, sinh, exp, log, log1p,
                                   tanh, sigmoid>(fn);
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
