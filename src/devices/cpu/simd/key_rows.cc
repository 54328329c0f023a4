#include "devices/cpu/simd/key_rows.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "devices/cpu/simd/key_rows.cc"
#include <hwy/foreach_target.h>

#include "devices/cpu/simd/float_math-inl.h"
#include "devices/cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

using std::int64_t;

constexpr FloatTag tag;
constexpr int64_t lanes = hn::MaxLanes(tag);

template <class T>
HWY_INLINE Floats load(const T* from) {
  if constexpr (std::is_same_v<T, float>) {
    return hn::LoadU(tag, from);
  } else {
    return hn::PromoteTo(tag, hn::LoadU(hn::Rebind<T, FloatTag>(), from));
  }
}

// A ragged row's last vector ends with the row, and so starts with some that were seen already.
HWY_INLINE Floats without_first(int64_t count, Floats x) {
  return hn::IfThenZeroElse(hn::FirstN(tag, count), x);
}

template <int count, class T>
HWY_INLINE void score_rows(const T* first, int64_t width, int64_t stride, const float* query,
                           float scale, float* scores) {
  Floats sums[count];
#pragma GCC unroll 16
  for (int k = 0; k < count; ++k) sums[k] = all(0);
  int64_t i = 0;
  for (; i + lanes <= width; i += lanes) {
    const T* row = first + i;
#pragma GCC unroll 16
    for (int k = 0; k < count; ++k, row += stride)
      sums[k] = hn::MulAdd(load(query + i), load(row), sums[k]);
  }
  if (HWY_UNLIKELY(i < width)) {
    const int64_t last = width - lanes;
#pragma GCC unroll 16
    for (int k = 0; k < count; ++k) {
      const Floats terms = hn::Mul(load(query + last), load(first + k * stride + last));
      sums[k] = hn::Add(sums[k], without_first(i - last, terms));
    }
  }
  Floats parts[count];
#pragma GCC unroll 16
  for (int k = 0; k < count; ++k) parts[k] = sums[k];
  hn::StoreU(hn::Mul(each_combined<Fn::add, count>(tag, parts), all(scale)), tag, scores);
}

template <class T>
void score(KeyRows keys, const float* query, float scale, float* scores) {
  constexpr int at_once = HWY_MIN(lanes, 8);
  const T* const rows = reinterpret_cast<const T*>(keys.start);
  int64_t k = 0;
  for (; k + at_once <= keys.count; k += at_once)
    score_rows<at_once>(rows + k * keys.stride, keys.width, keys.stride, query, scale, scores + k);
  for (; k < keys.count; ++k)
    score_rows<1>(rows + k * keys.stride, keys.width, keys.stride, query, scale, scores + k);
}

template <int vectors, class T>
HWY_INLINE void mix_vectors(const KeyRows& values, const float* weights, float* sums,
                            int64_t column, int64_t seen = 0) {
  const T* row = reinterpret_cast<const T*>(values.start) + column;
  Floats parts[vectors];
#pragma GCC unroll 8
  for (Floats& part : parts) part = all(0);
  for (int64_t k = 0; k < values.count; ++k, row += values.stride) {
#pragma GCC unroll 8
    for (int v = 0; v < vectors; ++v)
      parts[v] = hn::MulAdd(all(weights[k]), load(row + v * lanes), parts[v]);
  }
#pragma GCC unroll 8
  for (int v = 0; v < vectors; ++v) {
    float* const sum = sums + column + v * lanes;
    hn::StoreU(hn::Add(load(sum), without_first(seen, parts[v])), tag, sum);
  }
}

template <class T>
void mix(KeyRows values, const float* weights, float* sums) {
  int64_t column = 0;
  for (; column + 8 * lanes <= values.width; column += 8 * lanes)
    mix_vectors<8, T>(values, weights, sums, column);
  for (; column + 4 * lanes <= values.width; column += 4 * lanes)
    mix_vectors<4, T>(values, weights, sums, column);
  for (; column + 2 * lanes <= values.width; column += 2 * lanes)
    mix_vectors<2, T>(values, weights, sums, column);
  for (; column < values.width; column += lanes) {
    const int64_t start = std::min(column, values.width - lanes);
    mix_vectors<1, T>(values, weights, sums, start, column - start);
  }
}

template <class T>
void widen(KeyRows rows, float* dense) {
  const T* row = reinterpret_cast<const T*>(rows.start);
  for (int64_t k = 0; k < rows.count; ++k, row += rows.stride, dense += rows.width) {
    for (int64_t i = 0; i < rows.width; i += lanes) {
      const int64_t start = std::min(i, rows.width - lanes);
      hn::StoreU(load(row + start), tag, dense + start);
    }
  }
}

template <class T>
constexpr KeyLoops loops_of{score<T>, mix<T>, widen<T>};

const KeyLoops* find_key_loops(DType dtype) {
  return dtype == f32   ? &loops_of<float>
         : dtype == f16 ? &loops_of<hwy::float16_t>
                        : &loops_of<hwy::bfloat16_t>;
}

}  // namespace
}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {

HWY_EXPORT(find_key_loops);

const KeyLoops& key_loops(DType dtype) { return *HWY_DYNAMIC_DISPATCH(find_key_loops)(dtype); }

}  // namespace weft::cpu
#endif
