// The instructions for bf16 of AVX-512 and of NEON. Each lane holds a pair, whose products are
// exact.

#if defined(WEFT_BF16_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_BF16_INL_H
#undef WEFT_BF16_INL_H
#else
#define WEFT_BF16_INL_H
#endif

#include <hwy/highway.h>

#include "devices/cpu/simd/instruction_set.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
struct PairDots {
  static constexpr bool exist = true;
  // Only AMD's cores issue the instruction as often as a multiply-add.
  static bool are_fast() { return has(Extension::avx512_bf16) && __builtin_cpu_is("amd"); }

  template <class Vector>
  static HWY_INLINE Vector add(Vector sums, Vector x, Vector y) {
    asm("vdpbf16ps %1, %2, %0" : "+v"(sums.raw) : "v"(x.raw), "v"(y.raw));
    return sums;
  }
};

// A whole vector, to the nearest and with ties to even.
HWY_INLINE void store_as_bf16(__m512 x, void* to) {
  __m256i narrow;
  asm("vcvtneps2bf16 %1, %0" : "=v"(narrow) : "v"(x));
  _mm256_storeu_si256(static_cast<__m256i*>(to), narrow);
}
#elif HWY_ARCH_ARM_A64 && HWY_TARGET == HWY_NEON
struct PairDots {
  static constexpr bool exist = true;
  static bool are_fast() { return has(Extension::neon_bf16); }

  template <class Vector>
  static HWY_INLINE Vector add(Vector sums, Vector x, Vector y) {
    asm(".arch armv8.2-a+bf16+crypto\n\tbfdot %0.4s, %1.8h, %2.8h"
        : "+w"(sums.raw)
        : "w"(x.raw), "w"(y.raw));
    return sums;
  }
};
#else
struct PairDots {
  static constexpr bool exist = false;
};
#endif

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
