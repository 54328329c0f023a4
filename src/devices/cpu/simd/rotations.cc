#include "devices/cpu/simd/rotations.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "devices/cpu/simd/rotations.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

void rotate(std::span<const Rotation> rotations, double* strip, std::int64_t columns) {
  const hn::CappedTag<double, 8> tag;
  for (const Rotation& rotation : rotations) {
    const auto cosine = hn::Set(tag, rotation.cosine), sine = hn::Set(tag, rotation.sine);
    double *const a = strip + rotation.a * strip_width, *const b = strip + rotation.b * strip_width;
    for (std::int64_t i = 0; i < columns; i += std::int64_t(hn::Lanes(tag))) {
      const auto x = hn::LoadU(tag, a + i), y = hn::LoadU(tag, b + i);
      hn::StoreU(hn::MulAdd(cosine, x, hn::Mul(sine, y)), tag, a + i);
      hn::StoreU(hn::NegMulAdd(sine, x, hn::Mul(cosine, y)), tag, b + i);
    }
  }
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
