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
    // The first that differs from the identity decides.
    constexpr bool is_any = fn == Fn::add || fn == Fn::max || fn == Fn::bit_or;
    if (count > 16) return (std::memchr(x, is_any, count) != nullptr) == is_any;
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

template <Fn fn, class T>
void scatter(void* table, const int64_t* indices, const void* updates, int64_t count,
             int64_t width) {
  const auto* next = static_cast<const Stored<T>*>(updates);
  for (int64_t i = 0; i < count; ++i, next += width) {
    if (indices[i] < 0) continue;
    auto* const row = static_cast<Stored<T>*>(table) + indices[i] * width;
    if (width == 1) {
      *row = fn == Fn::second ? *next : of_two < fn == Fn::second ? Fn::add : fn, T > (*row, *next);
      continue;
    }
#pragma omp simd
    for (int64_t k = 0; k < width; ++k)
      row[k] = fn == Fn::second            ? next[k]
               : of_two < fn == Fn::second ? Fn::add
                                           : fn,
      T > (row[k], next[k]);
  }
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

ExactLoops exact_loops(Fn fn, DType dtype) {
  const ExactLoops loops = HWY_DYNAMIC_DISPATCH(find_exact_loops)(fn, dtype);
  if (!loops.apply) fail(Code::unimplemented, "is not defined for ", dtype);
  return loops;
}

}  // namespace weft::cpu
#endif
