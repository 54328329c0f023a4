#include "devices/cpu/simd/rotations.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "devices/cpu/simd/rotations.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// A row stays in registers from one rotation to the next, which mostly takes it up again.
template <int count>
void rotate_vectors(std::span<const Rotation> rotations, double* strip) {
  const hn::CappedTag<double, 8> tag;
  constexpr std::int64_t n = hn::MaxLanes(tag);
  for (auto next = rotations.begin(); next != rotations.end();) {
    hn::Vec<decltype(tag)> held[count];
    std::int64_t row = next->a;
#pragma GCC unroll 8
    for (int i = 0; i < count; ++i) held[i] = hn::LoadU(tag, strip + row * strip_width + i * n);
    for (; next != rotations.end() && next->a == row; row = next++->b) {
      const auto cosine = hn::Set(tag, next->cosine), sine = hn::Set(tag, next->sine);
      double *const a = strip + row * strip_width, *const b = strip + next->b * strip_width;
#pragma GCC unroll 8
      for (int i = 0; i < count; ++i) {
        const auto other = hn::LoadU(tag, b + i * n);
        hn::StoreU(hn::MulAdd(cosine, held[i], hn::Mul(sine, other)), tag, a + i * n);
        held[i] = hn::NegMulAdd(sine, held[i], hn::Mul(cosine, other));
      }
    }
#pragma GCC unroll 8
    for (int i = 0; i < count; ++i) hn::StoreU(held[i], tag, strip + row * strip_width + i * n);
  }
}

void rotate(std::span<const Rotation> rotations, double* strip, std::int64_t columns) {
  constexpr std::int64_t n = hn::MaxLanes(hn::CappedTag<double, 8>());
  for (; columns > 4 * n; columns -= 8 * n, strip += 8 * n) rotate_vectors<8>(rotations, strip);
  for (; columns > 0; columns -= 2 * n, strip += 2 * n) rotate_vectors<2>(rotations, strip);
}

}  // namespace
}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {

HWY_EXPORT(rotate);

void rotate_strip(std::span<const Rotation> rotations, double* strip, std::int64_t columns) {
  HWY_DYNAMIC_DISPATCH(rotate)(rotations, strip, columns);
}

}  // namespace weft::cpu
#endif
