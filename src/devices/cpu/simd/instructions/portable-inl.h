// Dot products of bytes for any processor, and the form that the others take.

#if defined(WEFT_PORTABLE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_PORTABLE_INL_H
#undef WEFT_PORTABLE_INL_H
#else
#define WEFT_PORTABLE_INL_H
#endif

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Four bytes in each lane.
using WordTag = hn::ScalableTag<int32_t>;
using Words = hn::Vec<WordTag>;

struct WholeWords {
  // What `add` takes off each unsigned byte.
  static constexpr int bias = 0;
  // Whether the sums are pairs of 16 bits, which `widened` adds up.
  static constexpr bool has_short_sums = false;

  // An operand in the form that `add` takes, which serves a whole row or column of a tile.
  static HWY_INLINE Words unsigned_bytes(Words words) { return words; }
  static HWY_INLINE Words signed_bytes(Words words) { return words; }
};

struct PortableDots : WholeWords {
  // Adds the four products of each lane's bytes.
  static HWY_INLINE Words add(Words sums, Words unsigned_bytes, Words signed_bytes) {
    const Words mask = hn::Set(WordTag(), 0xff);
#pragma GCC unroll 4
    for (int shift = 0; shift < 32; shift += 8) {
      sums =
          hn::Add(sums, hn::Mul(hn::And(hn::ShiftRightSame(unsigned_bytes, shift), mask),
                                hn::ShiftRight<24>(hn::ShiftLeftSame(signed_bytes, 24 - shift))));
    }
    return sums;
  }
};

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
