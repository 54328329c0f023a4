// Combining the lanes of vectors. Highway includes this once for each instruction set.

#if defined(WEFT_LANES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_LANES_INL_H
#undef WEFT_LANES_INL_H
#else
#define WEFT_LANES_INL_H
#endif

#include <hwy/highway.h>

#include "program/ir/functions.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Whether a load or a store of a vector's first lanes is as fast as a whole one, and never faults.
inline constexpr bool has_masks = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3;

template <class Tag>
using HalfOf = hn::CappedTag<hn::TFromD<Tag>, HWY_MAX(hn::MaxLanes(Tag()) / 2, 1)>;

// `fn` is add, mul, min or max. A NaN on either side wins.
template <Fn fn, class Vector>
HWY_INLINE Vector combined(Vector x, Vector y) {
  if constexpr (fn == Fn::add) {
    return hn::Add(x, y);
  } else if constexpr (fn == Fn::mul) {
    return hn::Mul(x, y);
  } else if constexpr (!hwy::IsFloat<hn::TFromV<Vector>>()) {
    return fn == Fn::min ? hn::Min(x, y) : hn::Max(x, y);
  } else if constexpr (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2) {
    // These instructions give their second operand if either is a NaN.
    return hn::IfThenElse(hn::Eq(y, y), fn == Fn::min ? hn::Min(y, x) : hn::Max(y, x), y);
  } else {
    return hn::IfThenElse(hn::Or(fn == Fn::min ? hn::Lt(y, x) : hn::Gt(y, x), hn::IsNaN(y)), y, x);
  }
}

// The even and the odd lanes of two vectors in a row.
template <class Tag>
HWY_INLINE void unzip(Tag tag, hn::Vec<Tag> first, hn::Vec<Tag> second, hn::Vec<Tag>& even,
                      hn::Vec<Tag>& odd) {
  even = first;
  odd = second;
#if HWY_TARGET != HWY_SCALAR
  if constexpr (hn::MaxLanes(Tag()) > 1) {
    even = hn::ConcatEven(tag, second, first);
    odd = hn::ConcatOdd(tag, second, first);
  }
#endif
  static_cast<void>(tag);
}

// Lane i gets all the lanes of `vectors[i]`, combined in the same order for any `count`, which is a
// power of two.
template <Fn fn, int count, class Tag>
HWY_INLINE hn::Vec<Tag> each_combined(Tag tag, hn::Vec<Tag>* vectors) {
  constexpr int lanes = hn::MaxLanes(Tag());
  static_assert(count <= lanes);
#pragma GCC unroll 4
  for (int span = 1; span < lanes; span *= 2) {
#pragma GCC unroll 8
    for (int i = 0; i < count; i += 2 * span) {
      hn::Vec<Tag> even, odd;
      unzip(tag, vectors[i], vectors[span < count ? i + span : i], even, odd);
      vectors[i] = combined<fn>(even, odd);
    }
  }
  return vectors[0];
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
