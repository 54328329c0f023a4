// The loops of maps on every dtype. They are plain C++, which the compiler turns into vector code
// for each instruction set, with the same results on all.

#include <array>
#include <cstring>
#include <utility>

#include "devices/cpu/map/scalar_functions.h"
#include "devices/cpu/map/tiles.h"
#include "devices/cpu/strided.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "devices/cpu/simd/exact_tiles.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

// A bool is a byte here, since compilers do not vectorise arithmetic on bools.
template <class T>
using Stored = std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>;

template <Fn fn, class T>
HWY_INLINE auto of_two(Stored<T> x, Stored<T> y) {
  if constexpr (is_comparison(fn)) {
    return std::uint8_t(compute<fn>(x, y));
  } else if constexpr (!std::is_same_v<T, bool>) {
    return T(compute<fn>(x, y));
  } else if constexpr (fn == Fn::add || fn == Fn::max) {
    return compute<Fn::bit_or>(x, y);
  } else {
    return compute<(fn == Fn::mul || fn == Fn::min ? Fn::bit_and : fn)>(x, y);
  }
}

template <Fn fn, class T>
void apply(const Tile& tile) {
  const auto *x = static_cast<const Stored<T>*>(tile.in[0]),
             *y = static_cast<const Stored<T>*>(tile.in[1]);
  auto* out =
      static_cast<std::conditional_t<is_comparison(fn), std::uint8_t, Stored<T>>*>(tile.out);
  const int64_t count = tile.count;
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) {
    if constexpr (arity(fn) == 2) {
      out[i] = of_two<fn, T>(x[i], y[i]);
    } else if constexpr (std::is_same_v<T, bool>) {
      out[i] = x[i] ^ 1;
    } else {
      out[i] = compute<fn>(x[i]);
    }
  }
}

template <class T>
void select(const Tile& tile) {
  const auto* condition = static_cast<const std::uint8_t*>(tile.in[0]);
  const T *x = static_cast<const T*>(tile.in[1]), *y = static_cast<const T*>(tile.in[2]);
  T* out = static_cast<T*>(tile.out);
  const int64_t count = tile.count;
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) {
    const T chosen = x[i], other = y[i];
    out[i] = condition[i] ? chosen : other;
  }
}

// Pairwise, so that a sum's error grows with the logarithm of its length.
template <Fn fn, class T>
Stored<T> combine_all(const Stored<T>* x, int64_t count) {
  if constexpr (std::is_same_v<T, bool>) {
    constexpr bool is_any = fn == Fn::add || fn == Fn::max || fn == Fn::bit_or;
    // Eight at a time, as the bits that differ from the identity's.
    constexpr std::uint64_t identity = is_any ? 0 : 0x0101010101010101;
    const auto word_at = [x](int64_t i) HWY_ATTR {
      std::uint64_t word = 0;
      std::memcpy(&word, x + i, sizeof word);
      return word ^ identity;
    };
    if (count >= 8) {
      std::uint64_t differs = word_at(count - 8);
      for (int64_t i = 0; i < count / 8; ++i) differs |= word_at(8 * i);
      return (differs != 0) == is_any;
    }
  }
  constexpr int64_t width = 128 / sizeof(T);
  if (count > 128 * width) {
    const int64_t half = count / width / 2 * width;
    return of_two<fn, T>(combine_all<fn, T>(x, half), combine_all<fn, T>(x + half, count - half));
  }
  Stored<T> result = x[0];
  int64_t done = 1;
  if (count >= width) {
    Stored<T> parts[width];
    std::memcpy(parts, x, sizeof parts);
    for (done = width; done + width <= count; done += width) {
#pragma omp simd
      for (int64_t i = 0; i < width; ++i) parts[i] = of_two<fn, T>(parts[i], x[done + i]);
    }
#pragma GCC unroll 8
    for (int64_t half = width / 2; half > 0; half /= 2) {
#pragma omp simd
      for (int64_t i = 0; i < half; ++i) parts[i] = of_two<fn, T>(parts[i], parts[half + i]);
    }
    result = parts[0];
  }
  for (; done < count; ++done) result = of_two<fn, T>(result, x[done]);
  return result;
}

template <Fn fn, class T>
void reduce_rows(const void* in, void* out, int64_t rows, int64_t columns) {
  const auto* x = static_cast<const Stored<T>*>(in);
  for (int64_t row = 0; row < rows; ++row)
    static_cast<Stored<T>*>(out)[row] = combine_all<fn, T>(x + row * columns, columns);
}

template <Fn fn, class T>
void scan_rows(const void* in, void* out, int64_t rows, int64_t columns) {
  const auto* x = static_cast<const Stored<T>*>(in);
  auto* y = static_cast<Stored<T>*>(out);
  for (int64_t row = 0; row < rows; ++row, x += columns, y += columns) {
    Stored<T> running = y[0] = x[0];
    for (int64_t i = 1; i < columns; ++i) y[i] = running = of_two<fn, T>(running, x[i]);
  }
}

template <Fn fn, class T, int64_t width>
HWY_INLINE void combine_lines(const Stored<T>* x, const Stored<T>* y, Stored<T>* out) {
#pragma omp simd
  for (int64_t i = 0; i < width; ++i) out[i] = of_two<fn, T>(x[i], y[i]);
}

// Pairwise too, on as many columns as stay in registers.
template <Fn fn, class T, int64_t width>
void combine_strip(const Stored<T>* x, int64_t stride, int64_t rows, Stored<T>* out) {
  Stored<T> parts[width];
  if (const int64_t half = rows / 2; half > 64) {
    combine_strip<fn, T, width>(x, stride, half, out);
    combine_strip<fn, T, width>(x + half * stride, stride, rows - half, parts);
    return apply<fn, T>({{out, parts}, out, width});
  }
  Stored<T> totals[width];
#pragma omp simd
  for (int64_t i = 0; i < width; ++i) totals[i] = x[i];
  // A narrow strip would wait for each row's result.
  for (; width * sizeof(T) <= 64 && rows > 4; rows -= 4, x += 4 * stride) {
    Stored<T> early[width], late[width];
    combine_lines<fn, T, width>(x + stride, x + 2 * stride, early);
    combine_lines<fn, T, width>(x + 3 * stride, x + 4 * stride, late);
    combine_lines<fn, T, width>(early, late, early);
    combine_lines<fn, T, width>(totals, early, totals);
  }
  while (--rows > 0) combine_lines<fn, T, width>(totals, x += stride, totals);
#pragma omp simd
  for (int64_t i = 0; i < width; ++i) out[i] = totals[i];
}

template <Fn fn, class T, int64_t width = 256 / sizeof(T)>
void reduce_columns(const void* in, int64_t stride, void* out, int64_t rows, int64_t columns) {
  if constexpr (width > 1) {
    if (columns < width)
      return reduce_columns<fn, T, (width + 3) / 4>(in, stride, out, rows, columns);
  }
  // The last strip combines some columns again.
  for (int64_t i = 0; i < columns; i += width) {
    const int64_t first = std::min(i, columns - width);
    combine_strip<fn, T, width>(static_cast<const Stored<T>*>(in) + first, stride, rows,
                                static_cast<Stored<T>*>(out) + first);
  }
}

template <Fn fn, class T>
HWY_INLINE Stored<T> updated(Stored<T> old, Stored<T> update) {
  if constexpr (fn == Fn::second) {
    return update;
  } else {
    return of_two<fn, T>(old, update);
  }
}

template <Fn fn, class T>
void scatter(const Updates& updates) {
  const int64_t first = updates.first, count = updates.count, width = updates.width;
  const auto size = std::uint64_t(updates.last - first);
  const int64_t* const indices = updates.indices;
  auto* const table = static_cast<Stored<T>*>(updates.table);
  const auto* next = static_cast<const Stored<T>*>(updates.rows);
  if (width == 1) {
    for (int64_t i = 0; i < count; ++i) {
      if (const int64_t index = indices[i]; std::uint64_t(index - first) < size)
        table[index] = updated<fn, T>(table[index], next[i]);
    }
    return;
  }
  for (int64_t i = 0; i < count; ++i, next += width) {
    if (std::uint64_t(indices[i] - first) >= size) continue;
    auto* const row = table + indices[i] * width;
#pragma omp simd
    for (int64_t k = 0; k < width; ++k) row[k] = updated<fn, T>(row[k], next[k]);
  }
}

// A sign bit tells, with no branch for each.
bool all_in_range(const int64_t* indices, int64_t count, int64_t size, bool may_be_negative) {
  const int64_t below = may_be_negative ? 0 : -1;
  int64_t signs = 0;
#pragma omp simd reduction(| : signs)
  for (int64_t i = 0; i < count; ++i)
    signs |= (indices[i] & below) | (~indices[i] & (size - 1 - indices[i]));
  return signs >= 0;
}

template <Fn fn, class T>
constexpr ExactLoops loops_of() {
  ExactLoops loops;
  if constexpr (is_defined<T>(fn)) {
    loops.apply = apply<fn, T>;
    constexpr bool is_extreme = fn == Fn::min || fn == Fn::max;
    if constexpr (is_extreme || (fn >= Fn::add && fn <= Fn::div)) loops.scatter = scatter<fn, T>;
    if constexpr (is_extreme || fn == Fn::add || fn == Fn::mul || fn == Fn::bit_and ||
                  fn == Fn::bit_or) {
      loops.reduce = reduce_rows<fn, T>;
      loops.reduce_columns = reduce_columns<fn, T>;
      loops.scan = scan_rows<fn, T>;
    }
  }
  return loops;
}

template <class T, int... fns>
constexpr auto table_of(std::integer_sequence<int, fns...>) {
  return std::array{loops_of<Fn(fns), T>()...};
}

template <class T>
ExactLoops arithmetic_loops(Fn fn) {
  static constexpr auto table = table_of<T>(std::make_integer_sequence<int, int(Fn::select)>());
  return table[int(fn)];
}

template <class T>
ExactLoops moving_loops() {
  return {.apply = select<T>, .scatter = scatter<Fn::second, T>};
}

ExactLoops find_exact_loops(Fn fn, DType dtype) {
  if (fn == Fn::select || fn == Fn::second)
    return visit_size(size_of(dtype), []<class T>(T) { return &moving_loops<T>; })();
  return visit_arithmetic(dtype, []<class T>(T) { return &arithmetic_loops<T>; })(fn);
}

}  // namespace
}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {

HWY_EXPORT(find_exact_loops);
HWY_EXPORT(all_in_range);

bool are_in_range(const int64_t* indices, int64_t count, int64_t size, bool may_be_negative) {
  return HWY_DYNAMIC_DISPATCH(all_in_range)(indices, count, size, may_be_negative);
}

ExactLoops exact_loops(Fn fn, DType dtype) {
  const ExactLoops loops = HWY_DYNAMIC_DISPATCH(find_exact_loops)(fn, dtype);
  if (!loops.apply) fail(Code::unimplemented, "is not defined for ", dtype);
  return loops;
}

}  // namespace weft::cpu
#endif
