#include <array>
#include <cstring>
#include <utility>

#include "devices/cpu/map/scalar_functions.h"
#include "devices/cpu/map/tiles.h"
#include "devices/cpu/strided.h"

namespace weft::cpu {
namespace {

template <Fn fn, class T>
void apply(const Tile& tile) {
  const T *x = static_cast<const T*>(tile.in[0]), *y = static_cast<const T*>(tile.in[1]);
  auto* out = static_cast<std::conditional_t<is_comparison(fn), bool, T>*>(tile.out);
  const int64_t count = tile.count;
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) {
    if constexpr (arity(fn) == 1) {
      out[i] = compute<fn>(x[i]);
    } else {
      out[i] = compute<fn>(x[i], y[i]);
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

template <class T>
void take_second(const Tile& tile) {
  std::memcpy(tile.out, tile.in[1], tile.count * sizeof(T));
}

// Pairwise, so that a sum's error grows with the logarithm of its length.
template <Fn fn, class T>
T combine_all(const T* x, int64_t count) {
  if (count > 64) {
    const int64_t half = count / 2;
    return compute<fn>(combine_all<fn>(x, half), combine_all<fn>(x + half, count - half));
  }
  T result = x[0];
  for (int64_t i = 1; i < count; ++i) result = compute<fn>(result, x[i]);
  return result;
}

template <Fn fn, class T>
void reduce_rows(const void* in, void* out, int64_t rows, int64_t columns) {
  for (int64_t row = 0; row < rows; ++row)
    static_cast<T*>(out)[row] = combine_all<fn>(static_cast<const T*>(in) + row * columns, columns);
}

template <Fn fn, class T>
void scan_rows(const void* in, void* out, int64_t rows, int64_t columns) {
  const T* x = static_cast<const T*>(in);
  T* y = static_cast<T*>(out);
  for (int64_t row = 0; row < rows; ++row, x += columns, y += columns) {
    T running = y[0] = x[0];
    for (int64_t i = 1; i < columns; ++i) y[i] = running = compute<fn>(running, x[i]);
  }
}

struct Loops {
  TileLoop apply = nullptr;
  RowLoop reduce = nullptr;
  RowLoop scan = nullptr;
};

template <Fn fn, class T>
constexpr Loops loops_of() {
  constexpr bool combines = fn == Fn::add || fn == Fn::mul || (fn >= Fn::min && fn <= Fn::bit_or);
  if constexpr (!is_defined<T>(fn)) {
    return {};
  } else if constexpr (combines) {
    return {apply<fn, T>, reduce_rows<fn, T>, scan_rows<fn, T>};
  } else {
    return {apply<fn, T>};
  }
}

template <class T, int... fns>
constexpr auto table_of(std::integer_sequence<int, fns...>) {
  return std::array{loops_of<Fn(fns), T>()...};
}

template <class Loop>
Loop find(Loop Loops::*member, Fn fn, DType dtype) {
  const Loop loop = visit_arithmetic(dtype, [&]<class T>(T) {
    static constexpr auto table = table_of<T>(std::make_integer_sequence<int, int(Fn::select)>());
    return table[int(fn)].*member;
  });
  if (!loop) fail(Code::unimplemented, "is not defined for ", dtype);
  return loop;
}

}  // namespace

TileLoop scalar_loop(Fn fn, DType dtype) {
  if (fn != Fn::select && fn != Fn::second) return find(&Loops::apply, fn, dtype);
  return visit_size(size_of(dtype), [&]<class T>(T) -> TileLoop {
    return fn == Fn::select ? select<T> : take_second<T>;
  });
}

RowLoop scalar_row_reduction(Fn combine, DType dtype) {
  return find(&Loops::reduce, combine, dtype);
}
RowLoop scalar_row_scan(Fn combine, DType dtype) { return find(&Loops::scan, combine, dtype); }

}  // namespace weft::cpu
