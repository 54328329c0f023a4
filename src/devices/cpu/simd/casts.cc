// Conversions in vectors, with the results of core's `converter`.

#include <algorithm>
#include <bit>
#include <cmath>

#include "devices/cpu/map/tiles.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "devices/cpu/simd/casts.cc"
#include <hwy/foreach_target.h>

#include "devices/cpu/simd/float_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

using std::int32_t, std::int64_t, std::uint16_t, std::uint32_t, std::uint8_t;

template <class From, class To, class Convert>
HWY_INLINE void convert_each(const void* from, void* to, int64_t count, Convert convert) {
  const From* in = static_cast<const From*>(from);
  To* out = static_cast<To*>(to);
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) out[i] = convert(in[i]);
}

template <class From, class To>
void convert_plainly(const void* from, void* to, int64_t count) {
  convert_each<From, To>(from, to, count, [](From x) HWY_ATTR { return To(x); });
}

template <class From>
void to_bool(const void* from, void* to, int64_t count) {
  convert_each<From, uint8_t>(from, to, count, [](From x) HWY_ATTR { return uint8_t(x != 0); });
}

// By way of i32, which vectors have instructions for, unless some value is too large.
template <class From, class To>
void truncate(const void* from, void* to, int64_t count) {
  // Short runs keep reading and writing side by side.
  constexpr int64_t run = 128;
  for (int64_t first = 0; first < count; first += run) {
    const From* in = static_cast<const From*>(from) + first;
    To* out = static_cast<To*>(to) + first;
    const int64_t length = std::min(run, count - first);
    int32_t too_large = 0;
#pragma omp simd reduction(| : too_large)
    for (int64_t i = 0; i < length; ++i) too_large |= !(std::abs(in[i]) < From(0x1p31));
    if (too_large) return converter(dtype_of<From>, dtype_of<To>)(in, out, count - first);
    convert_each<From, To>(in, out, length, [](From x) HWY_ATTR { return To(int32_t(x)); });
  }
}

// AVX2 has no instruction for it. Each half is exact in a mantissa, so only their sum rounds.
void widen_i64_by_halves(const void* from, void* to, int64_t count) {
  convert_each<std::uint64_t, double>(from, to, count, [](std::uint64_t x) HWY_ATTR {
    const auto high = std::bit_cast<double>((x >> 32) ^ 0x4530000080000000);
    const auto low = std::bit_cast<double>((x & 0xFFFFFFFF) | 0x4330000000000000);
    return high - (0x1p84 + 0x1p63 + 0x1p52) + low;
  });
}

void widen_bf16(const void* from, void* to, int64_t count) {
  convert_each<uint16_t, uint32_t>(from, to, count, [](uint32_t x) HWY_ATTR { return x << 16; });
}

void narrow_to_bf16(const void* from, void* to, int64_t count) {
  const auto* in = static_cast<const float*>(from);
  auto* out = static_cast<uint16_t*>(to);
#if HWY_TARGET != HWY_SCALAR
  const FloatTag wide;
  const hn::Repartition<uint16_t, FloatTag> halves;
  const auto lanes = int64_t(hn::Lanes(wide));
  for (; count >= 2 * lanes; count -= 2 * lanes, in += 2 * lanes, out += 2 * lanes) {
    const auto first = hn::BitCast(halves, near_bf16(hn::LoadU(wide, in)));
    const auto second = hn::BitCast(halves, near_bf16(hn::LoadU(wide, in + lanes)));
    hn::StoreU(hn::ConcatOdd(halves, second, first), halves, out);
  }
#endif
  if (count > 0) converter(f32, bf16)(in, out, count);
}

// Elsewhere, Highway's own emulation does not round to the nearest.
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
template <bool widens>
void convert_f16(const void* from, void* to, int64_t count) {
  const hn::ScalableTag<float> wide;
  const hn::Rebind<hwy::float16_t, decltype(wide)> narrow;
  using From = std::conditional_t<widens, hwy::float16_t, float>;
  using To = std::conditional_t<widens, float, hwy::float16_t>;
  const From* in = static_cast<const From*>(from);
  To* out = static_cast<To*>(to);
  const auto lanes = int64_t(hn::Lanes(wide));
  for (; count >= lanes; count -= lanes, in += lanes, out += lanes) {
    if constexpr (widens) {
      hn::StoreU(hn::PromoteTo(wide, hn::LoadU(narrow, in)), wide, out);
    } else {
      hn::StoreU(hn::DemoteTo(narrow, hn::LoadU(wide, in)), narrow, out);
    }
  }
  converter(widens ? f16 : f32, widens ? f32 : f16)(in, out, count);
}
constexpr Converter widen_f16 = convert_f16<true>, narrow_to_f16 = convert_f16<false>;
#else
constexpr Converter widen_f16 = nullptr, narrow_to_f16 = nullptr;
#endif

template <class T>
constexpr bool is_arithmetic = std::is_floating_point_v<T> || std::is_same_v<T, int32_t> ||
                               std::is_same_v<T, int64_t> || std::is_same_v<T, std::uint64_t>;

template <class From, class To>
constexpr Converter cast_of() {
  using Read = std::conditional_t<std::is_same_v<From, bool>, uint8_t, From>;
  if constexpr (std::is_class_v<From> || std::is_class_v<To> ||
                !(is_arithmetic<From> || is_arithmetic<To>)) {
    return nullptr;
  } else if constexpr (std::is_same_v<To, bool>) {
    return to_bool<From>;
  } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    return truncate<From, To>;
  } else {
    return convert_plainly<Read, To>;
  }
}

Converter find_cast(DType from, DType to) {
  if (from == f32 && is_narrow_float(to)) return to == f16 ? narrow_to_f16 : narrow_to_bf16;
  if (to == f32 && is_narrow_float(from)) return from == f16 ? widen_f16 : widen_bf16;
  if (from == i64 && to == f64 && HWY_TARGET == HWY_AVX2) return widen_i64_by_halves;
  return visit_plain(from, [to]<class From>(From) {
    return visit_plain(to, []<class To>(To) {
      constexpr Converter cast = cast_of<From, To>();
      return cast;
    });
  });
}

}  // namespace
}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {

HWY_EXPORT(find_cast);

Converter vector_converter(DType from, DType to) {
  const Converter found = HWY_DYNAMIC_DISPATCH(find_cast)(from, to);
  return found ? found : converter(from, to);
}

}  // namespace weft::cpu
#endif
