// Sums, products and extremes of rows: each row becomes one vector, and as many of those as there
// are lanes become one.

#include "devices/cpu/map/tiles.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "devices/cpu/simd/row_reductions.cc"
#include <hwy/foreach_target.h>

#include "devices/cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

using std::int64_t;

// At least four vectors. Long runs are combined pairwise.
template <Fn fn, class Tag, class T>
hn::Vec<Tag> combine_many(Tag tag, const T* x, int64_t vectors) {
  constexpr int64_t n = hn::MaxLanes(Tag());
  if (vectors > 128) {
    const int64_t half = vectors / 2;
    return combined<fn>(combine_many<fn>(tag, x, half),
                        combine_many<fn>(tag, x + half * n, vectors - half));
  }
  const auto at = [&](int64_t i) HWY_ATTR { return hn::LoadU(tag, x + i * n); };
  auto a = at(0), b = at(1), c = at(2), d = at(3);
  int64_t i = 4;
  for (; i + 4 <= vectors; i += 4) {
    a = combined<fn>(a, at(i));
    b = combined<fn>(b, at(i + 1));
    c = combined<fn>(c, at(i + 2));
    d = combined<fn>(d, at(i + 3));
  }
  for (; i < vectors; ++i) a = combined<fn>(a, at(i));
  return combined<fn>(combined<fn>(a, b), combined<fn>(c, d));
}

// `count` rows, none of which is shorter than a vector.
template <Fn fn, int count, class Tag, class T>
HWY_INLINE hn::Vec<Tag> combine_rows(Tag tag, const T* x, int64_t columns) {
  constexpr int64_t n = hn::MaxLanes(Tag());
  const int64_t vectors = columns / n, rest = columns % n;
  hn::Vec<Tag> parts[count];
  if (vectors >= 4) {
    for (int i = 0; i < count; ++i) parts[i] = combine_many<fn>(tag, x + i * columns, vectors);
  } else {
#pragma GCC unroll 16
    for (int i = 0; i < count; ++i) parts[i] = hn::LoadU(tag, x + i * columns);
    for (int64_t k = n; k + n <= columns; k += n) {
#pragma GCC unroll 16
      for (int i = 0; i < count; ++i)
        parts[i] = combined<fn>(parts[i], hn::LoadU(tag, x + i * columns + k));
    }
  }
  if (rest > 0) {
    // A last vector reads some elements again, which extremes do not mind.
    const auto is_again = hn::FirstN(tag, n - rest);
#pragma GCC unroll 16
    for (int i = 0; i < count; ++i) {
      const auto all = combined<fn>(parts[i], hn::LoadU(tag, x + (i + 1) * columns - n));
      parts[i] = fn <= Fn::mul ? hn::IfThenElse(is_again, parts[i], all) : all;
    }
  }
  return each_combined<fn, count>(tag, parts);
}

template <Fn fn, class T, class Tag = hn::CappedTag<T, 8>>
void reduce_rows(const void* in, void* out, int64_t rows, int64_t columns) {
  constexpr int n = hn::MaxLanes(Tag()), together = HWY_MIN(n, 8);
  using Wide = hn::CappedTag<T, 16>;
  if constexpr (n == 8 && hn::MaxLanes(Wide()) > n) {
    if (columns >= 64) return reduce_rows<fn, T, Wide>(in, out, rows, columns);
  }
  if constexpr (n > 1 && n <= 8) {
    if (columns < n) return reduce_rows<fn, T, HalfOf<Tag>>(in, out, rows, columns);
  }
  const T* x = static_cast<const T*>(in);
  T* y = static_cast<T*>(out);
  if constexpr (n == together) {
    for (; rows >= n; rows -= n, x += n * columns, y += n)
      hn::StoreU(combine_rows<fn, n>(Tag(), x, columns), Tag(), y);
  }
  for (; rows > 0; --rows, x += columns) *y++ = hn::GetLane(combine_rows<fn, 1>(Tag(), x, columns));
}

template <class T>
RowLoop reduction_by(Fn combine) {
  if (combine == Fn::add) return reduce_rows<Fn::add, T>;
  if (combine == Fn::mul) return reduce_rows<Fn::mul, T>;
  if (combine == Fn::min) return reduce_rows<Fn::min, T>;
  return combine == Fn::max ? RowLoop{reduce_rows<Fn::max, T>} : nullptr;
}

RowLoop find_row_reduction(Fn combine, DType dtype) {
  switch (dtype) {
    case f32: return reduction_by<float>(combine);
    case f64: return reduction_by<double>(combine);
    case i32: return reduction_by<std::int32_t>(combine);
    default: return nullptr;
  }
}

}  // namespace
}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {

HWY_EXPORT(find_row_reduction);

RowLoop row_reduction(Fn combine, DType dtype) {
  const RowLoop found = HWY_DYNAMIC_DISPATCH(find_row_reduction)(combine, dtype);
  return found ? found : exact_loops(combine, dtype).reduce;
}

}  // namespace weft::cpu
#endif
