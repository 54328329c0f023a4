// Dot products of bytes without VNNI. The instruction for pairs of bytes saturates, so it is used
// only where the operands' ranges rule that out.

#if defined(WEFT_AVX2_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_AVX2_INL_H
#undef WEFT_AVX2_INL_H
#else
#define WEFT_AVX2_INL_H
#endif

#include "devices/cpu/simd/instructions/portable-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
// Keeps the compiler from reordering a run of sums, which takes more registers than there are.
HWY_INLINE Words in_order(Words sums) {
  asm("" : "+v"(sums.raw));
  return sums;
}

// For any bytes.
struct WidenedDots : WholeWords {
  using Shorts = hn::Vec<hn::ScalableTag<int16_t>>;
  struct Operand {
    Shorts even, odd;
  };

  static HWY_INLINE Operand unsigned_bytes(Words words) {
    const hn::ScalableTag<uint16_t> tag;
    const auto pairs = hn::BitCast(tag, words);
    return {{hn::And(pairs, hn::Set(tag, 0xff)).raw}, {hn::ShiftRight<8>(pairs).raw}};
  }
  static HWY_INLINE Operand signed_bytes(Words words) {
    const Shorts pairs{words.raw};
    return {hn::ShiftRight<8>(hn::ShiftLeft<8>(pairs)), hn::ShiftRight<8>(pairs)};
  }
  static HWY_INLINE Words add_pairs(Shorts x, Shorts y) {
    Words sums;
    asm("vpmaddwd %2, %1, %0" : "=v"(sums.raw) : "v"(x.raw), "v"(y.raw));
    return sums;
  }
  static HWY_INLINE Words add(Words sums, const Operand& x, const Operand& y) {
    return in_order(hn::Add(sums, hn::Add(add_pairs(x.even, y.even), add_pairs(x.odd, y.odd))));
  }
};

// For up to 8 steps of unsigned bytes that are below 16.
struct NibbleDots : WholeWords {
  using Shorts = WidenedDots::Shorts;
  static constexpr bool has_short_sums = true;

  static HWY_INLINE Words add(Words sums, Words unsigned_bytes, Words signed_bytes) {
    Shorts pairs;
    asm("vpmaddubsw %2, %1, %0" : "=v"(pairs.raw) : "v"(unsigned_bytes.raw), "v"(signed_bytes.raw));
    return in_order({hn::Add(Shorts{sums.raw}, pairs).raw});
  }
  static HWY_INLINE Words widened(Words sums) {
    return WidenedDots::add_pairs({sums.raw}, hn::Set(hn::ScalableTag<int16_t>(), 1));
  }
};
#endif

#if HWY_TARGET == HWY_AVX2
// For signed bytes other than -128, which take on the signs of the others.
struct SignDots : WholeWords {
  static constexpr int bias = 128;
  struct Operand {
    __m256i magnitudes, signs;
  };

  static HWY_INLINE Operand unsigned_bytes(Words words) {
    const __m256i centered = _mm256_xor_si256(words.raw, _mm256_set1_epi8(-128));
    return {_mm256_abs_epi8(centered), centered};
  }
  static HWY_INLINE Words add(Words sums, const Operand& x, Words signed_bytes) {
    const __m256i pairs =
        _mm256_maddubs_epi16(x.magnitudes, _mm256_sign_epi8(signed_bytes.raw, x.signs));
    return in_order(hn::Add(sums, NibbleDots::widened({pairs})));
  }
};
#endif

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
