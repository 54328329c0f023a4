// Dot products of bytes with AVX-512 VNNI or AVX-VNNI.

#if defined(WEFT_VNNI_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_VNNI_INL_H
#undef WEFT_VNNI_INL_H
#else
#define WEFT_VNNI_INL_H
#endif

#include "devices/cpu/simd/instructions/portable-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
struct VnniDots : WholeWords {
  static HWY_INLINE Words add(Words sums, Words unsigned_bytes, Words signed_bytes) {
#if HWY_TARGET <= HWY_AVX3
    asm("vpdpbusd %2, %1, %0" : "+v"(sums.raw) : "v"(unsigned_bytes.raw), "v"(signed_bytes.raw));
#else
    asm("%{vex%} vpdpbusd %2, %1, %0"
        : "+x"(sums.raw)
        : "x"(unsigned_bytes.raw), "x"(signed_bytes.raw));
#endif
    return sums;
  }
};
#endif

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
