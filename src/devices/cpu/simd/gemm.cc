// The inner loops of every matrix product and dense convolution.

#include "devices/cpu/simd/gemm.h"

#include <algorithm>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "devices/cpu/simd/gemm.cc"
#include <hwy/foreach_target.h>

#include "devices/cpu/simd/epilogue-inl.h"
#include "devices/cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

// With AVX-512's 32 registers, 24 accumulate; with 16, 12 do.
constexpr int panel_vectors = HWY_TARGET <= HWY_AVX3 ? 4 : 2;
// A single row needs this many sums under way to hide the latency of each.
constexpr int row_vectors = 8;
// So does a single column of vectors, and each row takes one of the few registers for addresses.
template <int vectors>
constexpr int most_rows = vectors == 1 ? 9 : gemm_tile_rows;

// The elements of A and B: floats, or pairs of bf16 in the place of each f32.
struct Pair;
template <class Element>
using Sum = std::conditional_t<std::is_same_v<Element, Pair>, float, Element>;

template <class Element, class Vector>
HWY_INLINE Vector add_product(Vector a, Vector b, Vector sum) {
  if constexpr (std::is_same_v<Element, Pair>) {
    asm("vdpbf16ps %1, %2, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
    return sum;
  } else {
    return hn::MulAdd(a, b, sum);
  }
}

template <class T>
constexpr int64_t lanes = hn::MaxLanes(hn::ScalableTag<T>());
template <class T>
constexpr int64_t panel_columns = panel_vectors* lanes<T>;

// Starts fetching a cache line that is about to be written.
HWY_INLINE void claim_line(const void* address) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  asm("prefetchw (%0)" : : "r"(address));
#else
  __builtin_prefetch(address, 1);
#endif
}

// What a tile fetches for a later one. Asking for it all at once stalls the core, which can wait
// for only a few lines, so `next` moves on by `step` bytes with every step of depth.
struct Lookahead {
  const char* next = nullptr;
  int64_t step = 0;
};

#define WEFT_EACH_SUM(statement)                                         \
  _Pragma("GCC unroll 10") for (int r = 0; r < rows; ++r) {              \
    _Pragma("GCC unroll 8") for (int v = 0; v < vectors; ++v) statement; \
  }

// The tile of C that starts at (row, column). If it is ragged, the columns end in its last vector.
template <class Element, int rows, int vectors, bool is_ragged = false>
HWY_NOINLINE void multiply_tile(const GemmBlock& block, int64_t row, int64_t column,
                                Lookahead lookahead) {
  using T = Sum<Element>;
  const hn::ScalableTag<T> tag;
  using Vector = hn::Vec<decltype(tag)>;
  constexpr int64_t n = lanes<T>;
  const int64_t c_stride = block.c_row_stride, start = row * c_stride + column;
  T* const c = static_cast<T*>(block.c) + start;
  const auto inside = hn::FirstN(tag, is_ragged ? block.columns - column - (vectors - 1) * n : n);
  const auto load = [&](const T* line, int v) HWY_ATTR {
    return is_ragged && v == vectors - 1 ? hn::MaskedLoad(inside, tag, line + v * n)
                                         : hn::LoadU(tag, line + v * n);
  };
  const auto store = [&](Vector sum, T* line, int v) HWY_ATTR {
    is_ragged&& v == vectors - 1 ? hn::BlendedStore(sum, inside, tag, line + v * n)
                                 : hn::StoreU(sum, tag, line + v * n);
  };
  Vector sums[rows][vectors];
  const T* a[rows];
  WEFT_EACH_SUM(sums[r][v] = hn::Zero(tag));
  // A shallow tile is over before its own part of C could arrive from another core.
  const int64_t ahead =
      block.depth <= 96 && block.rows > 2 * gemm_tile_rows ? 2 * gemm_tile_rows : 0;
#pragma GCC unroll 10
  for (int r = 0; r < rows; ++r) {
    a[r] = static_cast<const T*>(block.a) + block.row_offsets[row + r];
#pragma GCC unroll 8
    for (int64_t i = 0; i < vectors * n; i += 64 / sizeof(T))
      claim_line(c + (r + ahead) * c_stride + i);
  }

  const int64_t b_stride = block.b_row_stride, panel_stride = block.b_panel_stride;
  const T* b = static_cast<const T*>(block.b) + column / panel_columns<T> * panel_stride;
  const int64_t* const end = block.depth_offsets + block.depth;
#pragma GCC unroll 2
  for (const int64_t* offset = block.depth_offsets; offset != end; ++offset, b += b_stride) {
    if constexpr (rows > 1 && rows <= gemm_tile_rows) {
      __builtin_prefetch(lookahead.next, 0, 2);
      lookahead.next += lookahead.step;
    }
    Vector line[vectors];
#pragma GCC unroll 8
    for (int v = 0; v < vectors; ++v)
      line[v] = load(b + v / panel_vectors * (panel_stride - panel_columns<T>), v);
    WEFT_EACH_SUM(sums[r][v] =
                      add_product<Element>(hn::Set(tag, a[r][*offset]), line[v], sums[r][v]));
  }

  if (block.accumulates) {
    const Vector sign = hn::Set(tag, block.subtracts ? -1 : 1);
    WEFT_EACH_SUM(sums[r][v] = hn::MulAdd(sums[r][v], sign, load(c + r * c_stride, v)));
  }
  if constexpr (std::is_same_v<T, float>) {
    if (const Epilogue* e = block.epilogue) {
      if (e->center) WEFT_EACH_SUM(sums[r][v] = hn::Sub(sums[r][v], load(e->center + column, v)));
      if (e->scale || e->bias) {
        Vector scale[vectors], bias[vectors];
#pragma GCC unroll 8
        for (int v = 0; v < vectors; ++v) {
          scale[v] = e->scale ? load(e->scale + column, v) : hn::Set(tag, 1);
          bias[v] = e->bias ? load(e->bias + column, v) : hn::Zero(tag);
        }
        WEFT_EACH_SUM(sums[r][v] = hn::MulAdd(sums[r][v], scale[v], bias[v]));
      }
      if (e->residual)
        WEFT_EACH_SUM(sums[r][v] =
                          hn::Add(sums[r][v], load(e->residual + start + r * c_stride, v)));
      if (e->clamps())
        WEFT_EACH_SUM(sums[r][v] =
                          clamped(sums[r][v], hn::Set(tag, e->lowest), hn::Set(tag, e->highest)));
    }
  }
  WEFT_EACH_SUM(store(sums[r][v], c + r * c_stride, v));
}

#undef WEFT_EACH_SUM

template <class T, int vectors, bool is_ragged = false, int most = most_rows<vectors>>
HWY_INLINE void multiply_rows(const GemmBlock& block, int64_t row, int64_t column, int rows,
                              Lookahead lookahead) {
  if constexpr (most > 1) {
    if (rows < most)
      return multiply_rows<T, vectors, is_ragged, most - 1>(block, row, column, rows, lookahead);
  }
  multiply_tile<T, most, vectors, is_ragged>(block, row, column, lookahead);
}

// Moves the columns of a tile from `done` on to C, with vectors of this many lanes and then fewer.
template <int most, class T>
HWY_INLINE void finish_edge(const GemmBlock& block, const Epilogue& epilogue, const T* sums,
                            int64_t sums_stride, int64_t row, int64_t column, int rows,
                            int64_t done) {
  const hn::CappedTag<T, most> tag;
  const int64_t stride = block.c_row_stride, count = block.columns - column;
  const bool accumulates = block.accumulates;
  const auto sign = hn::Set(tag, block.subtracts ? -1 : 1);
  T* const c = static_cast<T*>(block.c);
  for (; done + most <= count; done += most) {
    for (int r = 0; r < rows; ++r) {
      const int64_t element = (row + r) * stride + column + done;
      auto sum = hn::LoadU(tag, sums + r * sums_stride + done);
      if (accumulates) sum = hn::MulAdd(sum, sign, hn::LoadU(tag, c + element));
      if constexpr (std::is_same_v<T, float>)
        sum = finished(tag, sum, epilogue, element, column + done);
      hn::StoreU(sum, tag, c + element);
    }
  }
  if constexpr (most > 1) {
    if (done < count)
      finish_edge<most / 2>(block, epilogue, sums, sums_stride, row, column, rows, done);
  }
}

// Without masks, where the columns end inside a vector, the sums go through a tile on the stack.
template <class T, int vectors>
void multiply_edge(const GemmBlock& block, int64_t row, int64_t column, int rows,
                   Lookahead lookahead) {
  constexpr int64_t width = vectors * lanes<T>;
  HWY_ALIGN T edge[most_rows<vectors> * width];
  const GemmBlock inner{
      rows,
      width,
      block.depth,
      block.a,
      block.row_offsets + row,
      block.depth_offsets,
      static_cast<const T*>(block.b) + column / panel_columns<T> * block.b_panel_stride,
      block.b_row_stride,
      0,
      edge,
      width};
  multiply_rows<T, vectors>(inner, 0, 0, rows, lookahead);
  const Epilogue epilogue = block.epilogue ? *block.epilogue : Epilogue();
  finish_edge<lanes<T>>(block, epilogue, edge, width, row, column, rows, 0);
}

template <class Element, int vectors = panel_vectors>
void multiply_panel(const GemmBlock& block, int64_t column, const char* next) {
  using T = Sum<Element>;
  const int64_t count = block.columns - column;
  if constexpr (vectors > 1) {
    if (count <= (vectors - 1) * lanes<T>)
      return multiply_panel<Element, vectors - 1>(block, column, next);
  }
  // The rows are shared out evenly, since a short tile cannot keep the multipliers busy.
  const int64_t tiles = ceil_div(block.rows, most_rows<vectors>);
  Lookahead lookahead{static_cast<const char*>(block.b)};
  if (next)
    lookahead = {next, std::min<int64_t>(ceil_div(panel_columns<T> * sizeof(T), tiles), 64)};
  const int64_t fetched = block.depth * lookahead.step;
  const int64_t least = block.rows / tiles, longer = block.rows % tiles;
  for (int64_t tile = 0, row = 0; tile < tiles; ++tile) {
    const int rows = static_cast<int>(least + (tile < longer));
    if (count >= vectors * lanes<T>) {
      multiply_rows<Element, vectors>(block, row, column, rows, lookahead);
    } else if constexpr (has_masks) {
      multiply_rows<Element, vectors, true>(block, row, column, rows, lookahead);
    } else {
      multiply_edge<T, vectors>(block, row, column, rows, lookahead);
    }
    row += rows;
    lookahead.next += fetched;
  }
}

template <class Element>
void multiply(const GemmBlock& block) {
  using T = Sum<Element>;
  int64_t column = 0;
  for (; block.rows == 1 && column + row_vectors * lanes<T> <= block.columns;
       column += row_vectors * lanes<T>)
    multiply_tile<Element, 1, row_vectors>(block, 0, column, {});
  for (; column < block.columns; column += panel_columns<T>) {
    const void* next = column + panel_columns<T> < block.columns
                           ? static_cast<const T*>(block.b) +
                                 (column / panel_columns<T> + 1) * block.b_panel_stride
                           : block.next_b;
    multiply_panel<Element>(block, column,
                            block.prefetches ? static_cast<const char*>(next) : nullptr);
  }
}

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

template <class Element>
GemmKernel kernel_of() {
  using T = Sum<Element>;
  return {multiply<Element>, pack<T>, lanes<T>, panel_columns<T>, has_masks ? 1 : lanes<T>};
}

GemmKernel find_gemm(DType dtype) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  if (dtype == bf16) return kernel_of<Pair>();
#endif
  return dtype == f32 ? kernel_of<float>() : kernel_of<double>();
}

bool has_fast_pairs() {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  // Only AMD's cores issue the instruction as often as a multiply-add.
  return __builtin_cpu_supports("avx512bf16") && __builtin_cpu_is("amd");
#else
  return false;
#endif
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {

HWY_EXPORT(find_gemm);
HWY_EXPORT(has_fast_pairs);

bool multiplies_pairs() { return HWY_DYNAMIC_DISPATCH(has_fast_pairs)(); }

GemmKernel gemm_kernel(DType dtype) { return HWY_DYNAMIC_DISPATCH(find_gemm)(dtype); }

}  // namespace weft::cpu
#endif
