// Copies B to the GEMM's panels. Highway includes this once for each instruction set.

#if defined(WEFT_GEMM_PACKING_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_GEMM_PACKING_INL_H
#undef WEFT_GEMM_PACKING_INL_H
#else
#define WEFT_GEMM_PACKING_INL_H
#endif

#include <algorithm>
#include <cstring>

#include "devices/cpu/simd/gemm_formats-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

template <class T>
void pack(const void* matrix, Strides strides, int64_t depth, int64_t columns, void* panels,
          int64_t width, int64_t panel_stride) {
  const hn::ScalableTag<T> tag;
  const T* b = static_cast<const T*>(matrix);
  T* packed = static_cast<T*>(panels);
  const int64_t whole = strides.column == 1 && width == panel_columns<T> ? columns / width : 0;
  for (int64_t k = 0; k < depth; ++k) {
    for (int64_t panel = 0; panel < whole; ++panel) {
      const T* from = b + k * strides.row + panel * width;
      __builtin_prefetch(from + 8 * strides.row);
#pragma GCC unroll 4
      for (int64_t i = 0; i < panel_columns<T>; i += lanes<T>)
        hn::StoreU(hn::LoadU(tag, from + i), tag, packed + panel * panel_stride + k * width + i);
    }
  }
  for (int64_t panel = whole; panel * width < columns; ++panel) {
    const int64_t count = std::min(width, columns - panel * width);
    T* const to = packed + panel * panel_stride;
    if (count < width) std::memset(to, 0, depth * width * sizeof(T));
    copy_matrix(b + panel * width * strides.column, strides, to, {width, 1}, depth, count,
                sizeof(T));
  }
}

// Whole steps of whole vectors, from rows that run along memory.
template <class T>
void interleave(const T* b, int64_t stride, int64_t steps, int64_t columns, uint32_t* panel,
                int64_t width) {
  constexpr int group = 4 / sizeof(T);
  const hn::ScalableTag<uint32_t> tag;
  const hn::Rebind<T, decltype(tag)> narrow;
  for (int64_t step = 0; step < steps; ++step, b += group * stride, panel += width) {
    for (int64_t column = 0; column < columns; column += lanes<uint32_t>) {
      auto words = hn::Zero(tag);
#pragma GCC unroll 4
      for (int i = 0; i < group; ++i) {
        const T* const from = b + i * stride + column;
        __builtin_prefetch(from + 16 * stride);
        words = hn::Or(
            words, hn::ShiftLeftSame(hn::PromoteTo(tag, hn::LoadU(narrow, from)), i * 32 / group));
      }
      hn::StoreU(words, tag, panel + column);
    }
  }
}

// For narrow elements, which `T` holds as unsigned integers.
template <class T>
void pack_groups(const void* matrix, Strides strides, int64_t depth, int64_t columns, void* panels,
                 int64_t width, int64_t panel_stride) {
  constexpr int64_t group = 4 / sizeof(T);
  const bool has_words = strides.row == 1 && strides.column % group == 0 &&
                         reinterpret_cast<std::uintptr_t>(matrix) % 4 == 0;
  for (int64_t first = 0; first < columns; first += width) {
    const int64_t count = std::min(width, columns - first), steps = depth / group;
    const T* const b = static_cast<const T*>(matrix) + first * strides.column;
    uint32_t* const panel = static_cast<uint32_t*>(panels) + first / width * panel_stride;
    const int64_t blank = count < width ? 0 : steps;
    std::fill(panel + blank * width, panel + ceil_div(depth, group) * width, 0);
    // The columns whose whole steps move as words or vectors. The rest go an element at a time.
    const int64_t done = has_words             ? count
                         : strides.column == 1 ? count - count % lanes<uint32_t>
                                               : 0;
    if (has_words) {
      copy_matrix(b, {1, strides.column / group}, panel, {width, 1}, steps, count, 4);
    } else {
      interleave(b, strides.row, steps, done, panel, width);
    }
    for (int64_t i = 0; i < group; ++i) {
      T* const to = reinterpret_cast<T*>(panel) + i;
      const auto copy = [&](int64_t step, int64_t rows, int64_t column, int64_t length) {
        copy_matrix(b + (step * group + i) * strides.row + column * strides.column,
                    {group * strides.row, strides.column}, to + (step * width + column) * group,
                    {group * width, group}, rows, length, sizeof(T));
      };
      copy(0, steps, done, count - done);
      if (i < depth % group) copy(steps, 1, 0, count);
    }
  }
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
