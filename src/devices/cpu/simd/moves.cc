// Copies of a matrix that repeat, transpose or skip elements.

#include "devices/cpu/simd/moves.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "devices/cpu/simd/moves.cc"
#include <hwy/foreach_target.h>

#include "devices/cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

template <class T>
struct Move {
  const T* from;
  Strides in;
  T* to;
  Strides out;
  int64_t rows, columns;
};

template <class Tag, class T>
HWY_INLINE void fill_rows(Tag tag, const Move<T>& move) {
  constexpr int64_t n = hn::MaxLanes(Tag());
  auto [from, in, to, out, rows, columns] = move;
  if constexpr (n > 1) {
    if (columns < n) return fill_rows(HalfOf<Tag>(), move);
  }
  if (columns <= 2 * n) {
    for (; rows > 0; --rows, from += in.row, to += out.row) {
      const auto value = hn::Set(tag, *from);
      hn::StoreU(value, tag, to);
      hn::StoreU(value, tag, to + columns - n);
    }
  }
  for (; rows > 0; --rows, from += in.row, to += out.row) {
    // The C library need not read what it overwrites.
    if (columns >= 4096 && *from == 0) {
      std::memset(to, 0, columns * sizeof(T));
      continue;
    }
    const auto value = hn::Set(tag, *from);
#pragma GCC unroll 4
    for (int64_t i = 0; i < columns - n; i += n) hn::StoreU(value, tag, to + i);
    hn::StoreU(value, tag, to + columns - n);
  }
}

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
// Moves across the halves of a vector are slow, so here the loads make those.
template <class Tag, class T>
HWY_INLINE void transpose_by_halves(Tag tag, const T* from, int64_t from_stride, T* to,
                                    int64_t to_stride) {
  const hn::Half<Tag> half;
  const hn::RepartitionToWide<Tag> wide;
#pragma GCC unroll 2
  for (int side = 0; side < 8; side += 4) {
    hn::Vec<decltype(wide)> low[2], high[2];
    const auto line = [&](int i) HWY_ATTR {
      return hn::Combine(tag, hn::LoadU(half, from + (i + 4) * from_stride + side),
                         hn::LoadU(half, from + i * from_stride + side));
    };
#pragma GCC unroll 2
    for (int i = 0; i < 2; ++i) {
      const auto a = line(2 * i), b = line(2 * i + 1);
      low[i] = hn::BitCast(wide, hn::InterleaveLower(tag, a, b));
      high[i] = hn::BitCast(wide, hn::InterleaveUpper(tag, a, b));
    }
    for (const auto* pairs : {low, high}) {
      hn::StoreU(hn::BitCast(tag, hn::InterleaveLower(wide, pairs[0], pairs[1])), tag, to);
      hn::StoreU(hn::BitCast(tag, hn::InterleaveUpper(wide, pairs[0], pairs[1])), tag,
                 to + to_stride);
      to += 2 * to_stride;
    }
  }
}
#endif

// Unzipping all of a square, once for each bit of a lane's number, transposes it.
template <class Tag, class T>
HWY_INLINE void transpose_square(Tag tag, const T* from, int64_t from_stride, T* to,
                                 int64_t to_stride) {
  constexpr int n = hn::MaxLanes(Tag());
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  if constexpr (n == 8 && sizeof(T) == 4)
    return transpose_by_halves(tag, from, from_stride, to, to_stride);
#endif
  hn::Vec<Tag> lines[n], next[n];
#pragma GCC unroll 16
  for (int i = 0; i < n; ++i, from += from_stride) lines[i] = hn::LoadU(tag, from);
#pragma GCC unroll 4
  for (int span = 1; span < n; span *= 2) {
#pragma GCC unroll 8
    for (int i = 0; i < n; i += 2)
      unzip(tag, lines[i], lines[i + 1], next[i / 2], next[(n + i) / 2]);
#pragma GCC unroll 16
    for (int i = 0; i < n; ++i) lines[i] = next[i];
  }
#pragma GCC unroll 16
  for (int i = 0; i < n; ++i, to += to_stride) hn::StoreU(lines[i], tag, to);
}

// The last squares overlap those before them.
template <class Tag, class T>
void transpose(Tag tag, Move<T> move) {
  constexpr int64_t n = hn::MaxLanes(Tag());
  const auto [from, in, to, out, rows, columns] = move;
  if constexpr (n > 4) {
    if (std::min(rows, columns) < n) return transpose(HalfOf<Tag>(), move);
  }
  // A band uses up each cache line of the source before it can be evicted.
  constexpr int64_t band = 64 / sizeof(T);
  for (int64_t first = 0; first < rows; first += band) {
    for (int64_t j = 0; j < columns; j += n) {
      for (int64_t i = first; i < std::min(first + band, rows); i += n) {
        const int64_t row = std::min(i, rows - n), column = std::min(j, columns - n);
        transpose_square(tag, from + column * in.column + row, in.column,
                         to + row * out.row + column, out.row);
      }
    }
  }
}

// With a small constant stride, the compiler makes these two of shuffles.

template <int64_t stride, class T>
void pick(Move<T> move) {
  for (int64_t row = 0; row < move.rows; ++row) {
    const T* const from = move.from + row * move.in.row;
    T* const to = move.to + row * move.out.row;
    const int64_t count = move.columns;
#pragma omp simd
    for (int64_t i = 0; i < count; ++i) to[i] = from[i * stride];
  }
}

template <int64_t columns, class T>
void interleave(const T* __restrict from, int64_t stride, T* __restrict to, int64_t rows) {
  for (int64_t row = 0; row < rows; ++row) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < columns; ++i) to[row * columns + i] = from[i * stride + row];
  }
}

template <class T>
void rearrange(const T* from, Strides in, T* to, Strides out, int64_t rows, int64_t columns) {
  const Move<T> move{from, in, to, out, rows, columns};
  if (out.column == 1) {
    if (in.column == 0) return fill_rows(hn::ScalableTag<T>(), move);
    if (in.row == 1 && out.row == columns && rows >= 16) {
      if (columns == 2) return interleave<2>(from, in.column, to, rows);
      if (columns == 3) return interleave<3>(from, in.column, to, rows);
      if (columns == 4) return interleave<4>(from, in.column, to, rows);
    }
    if (columns >= 16) {
      if (in.column == -1) return pick<-1>(move);
      if (in.column == 2) return pick<2>(move);
      if (in.column == 3) return pick<3>(move);
      if (in.column == 4) return pick<4>(move);
    }
    if (in.row == 1 && std::min(rows, columns) >= 4) return transpose(hn::CappedTag<T, 16>(), move);
  }
  // The inner loop should be the long one.
  if (columns < 4 && rows > 4)
    return rearrange(from, {in.column, in.row}, to, {out.column, out.row}, columns, rows);
  for (int64_t row = 0; row < rows; ++row) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < columns; ++i)
      to[row * out.row + i * out.column] = from[row * in.row + i * in.column];
  }
}

void gather(const std::byte* table, int64_t row_bytes, std::span<const int64_t> indices,
            std::byte* to, int64_t bytes) {
  const hn::CappedTag<std::uint8_t, 64> tag;
  constexpr int64_t n = hn::MaxLanes(tag);
  auto* out = reinterpret_cast<std::uint8_t*>(to);
  for (const int64_t index : indices) {
    const auto* const row = reinterpret_cast<const std::uint8_t*>(table) + index * row_bytes;
    if (n == 1 || bytes > 2048) {
      std::memcpy(out, row, bytes);
    } else {
      for (int64_t i = 0; i < bytes - n; i += n) hn::StoreU(hn::LoadU(tag, row + i), tag, out + i);
      hn::StoreU(hn::LoadU(tag, row + bytes - n), tag, out + bytes - n);
    }
    out += bytes;
  }
}

void rearrange_any(const void* from, Strides in, void* to, Strides out, int64_t rows,
                   int64_t columns, std::size_t element_bytes) {
  visit_size(element_bytes, [&]<class T>(T) {
    rearrange(static_cast<const T*>(from), in, static_cast<T*>(to), out, rows, columns);
  });
}

}  // namespace
}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {

HWY_EXPORT(rearrange_any);
HWY_EXPORT(gather);

void gather_long_rows(const std::byte* table, int64_t row_bytes, std::span<const int64_t> indices,
                      std::byte* to, int64_t bytes) {
  HWY_DYNAMIC_DISPATCH(gather)(table, row_bytes, indices, to, bytes);
}

void rearrange_matrix(const void* from, Strides in, void* to, Strides out, int64_t rows,
                      int64_t columns, std::size_t element_bytes) {
  HWY_DYNAMIC_DISPATCH(rearrange_any)(from, in, to, out, rows, columns, element_bytes);
}

}  // namespace weft::cpu
#endif
