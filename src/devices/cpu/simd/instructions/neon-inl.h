// Dot products of bytes with the extensions of NEON.

#if defined(WEFT_NEON_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_NEON_INL_H
#undef WEFT_NEON_INL_H
#else
#define WEFT_NEON_INL_H
#endif

#include "devices/cpu/simd/instructions/portable-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

#if HWY_ARCH_ARM_A64 && HWY_TARGET == HWY_NEON
// It multiplies only bytes of one signedness.
struct NeonDots : WholeWords {
  static constexpr int bias = 128;

  static HWY_INLINE Words unsigned_bytes(Words words) {
    return hn::Xor(words, hn::Set(WordTag(), int32_t(0x80808080)));
  }
  static HWY_INLINE Words add(Words sums, Words centered_bytes, Words signed_bytes) {
    asm(".arch armv8.2-a+dotprod+crypto\n\tsdot %0.4s, %1.16b, %2.16b"
        : "+w"(sums.raw)
        : "w"(centered_bytes.raw), "w"(signed_bytes.raw));
    return sums;
  }
};

struct I8mmDots : WholeWords {
  static HWY_INLINE Words add(Words sums, Words unsigned_bytes, Words signed_bytes) {
    asm(".arch armv8.2-a+i8mm+crypto\n\tusdot %0.4s, %1.16b, %2.16b"
        : "+w"(sums.raw)
        : "w"(unsigned_bytes.raw), "w"(signed_bytes.raw));
    return sums;
  }
};
#endif

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
