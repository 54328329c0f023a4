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
// A cache is far from the core, and its heads are too short for the hardware to notice in time.
constexpr int64_t rows_ahead = 32;

template <class T>
HWY_INLINE Floats load(const T* from) {
  if constexpr (std::is_same_v<T, float>) {
    return hn::LoadU(tag, from);
  } else {
    return hn::PromoteTo(tag, hn::LoadU(hn::Rebind<T, FloatTag>(), from));
  }
}

template <class T>
HWY_INLINE Floats load_and_fetch(const T* from, int64_t stride) {
  __builtin_prefetch(from + rows_ahead * stride);
  return load(from);
}

// A ragged row's last vector ends with the row, and so starts with some that were seen already.
HWY_INLINE Floats without_first(int64_t count, Floats x) {
  return hn::IfThenZeroElse(hn::FirstN(tag, count), x);
}

template <class T>
void score(KeyRows keys, const float* query, float scale, float* scores) {
  constexpr int at_once = HWY_MIN(lanes, 8);
  const int64_t whole = keys.width / lanes * lanes, last = keys.width - lanes;
  for (int64_t first = 0; first < keys.count; first += at_once) {
    const T* rows[at_once];
    Floats sums[at_once];
#pragma GCC unroll 8
    for (int k = 0; k < at_once; ++k) {
      rows[k] =
          static_cast<const T*>(keys.start) + std::min(first + k, keys.count - 1) * keys.stride;
      sums[k] =
          whole == keys.width
              ? all(0)
              : without_first(whole - last, hn::Mul(load(query + last), load(rows[k] + last)));
    }
    for (int64_t i = 0; i < whole; i += lanes) {
#pragma GCC unroll 8
      for (int k = 0; k < at_once; ++k)
        sums[k] = hn::MulAdd(load(query + i), load_and_fetch(rows[k] + i, keys.stride), sums[k]);
    }
    hn::StoreU(hn::Mul(each_combined<Fn::add, at_once>(tag, sums), all(scale)), tag,
               scores + first);
  }
}

template <int vectors, class T>
HWY_INLINE void mix_vectors(const KeyRows& values, const float* weights, float* sums,
                            int64_t column, int64_t seen = 0) {
  const T* row = static_cast<const T*>(values.start) + column;
  Floats parts[vectors];
#pragma GCC unroll 8
  for (Floats& part : parts) part = all(0);
  for (int64_t k = 0; k < values.count; ++k, row += values.stride) {
#pragma GCC unroll 8
    for (int v = 0; v < vectors; ++v)
      parts[v] =
          hn::MulAdd(all(weights[k]), load_and_fetch(row + v * lanes, values.stride), parts[v]);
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
  const T* row = static_cast<const T*>(rows.start);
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
