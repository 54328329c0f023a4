// The inner loops of every matrix product and dense convolution.

#include "devices/cpu/simd/gemm.h"

#include <algorithm>

#include "devices/cpu/simd/finishing.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "devices/cpu/simd/gemm.cc"
#include <hwy/foreach_target.h>

#include "devices/cpu/simd/epilogue-inl.h"
#include "devices/cpu/simd/gemm_packing-inl.h"
#include "devices/cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

// A single row needs this many sums under way to hide the latency of each.
constexpr int row_vectors = 8;
// So does a single column of vectors, and each row takes one of the few registers for addresses.
template <class Format, int vectors>
constexpr int most_rows = vectors == 1 ? 9 : Format::tile_rows;

// Starts fetching a cache line that is about to be written.
HWY_INLINE void claim_line(const void* address) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  asm("prefetchw (%0)" : : "r"(address));
#else
  __builtin_prefetch(address, 1);
#endif
}

// How many bytes ahead of their use weights are asked for, to hide the latency of memory.
constexpr int64_t streaming_distance = 4096;

// What a tile fetches for a later one. Asking for it all at once stalls the core, which can wait
// for only a few lines, so `next` moves on by `step` bytes with every step of depth.
struct Lookahead {
  const char* next = nullptr;
  int64_t step = 0;
};

#define WEFT_EACH_VECTOR _Pragma("GCC unroll 8") for (int v = 0; v < vectors; ++v)
#define WEFT_EACH_SUM(statement) \
  _Pragma("GCC unroll 10") for (int r = 0; r < rows; ++r) WEFT_EACH_VECTOR statement

// Adds up a tile's products. With `fetches` lines a step, the lookahead can keep up with B itself.
template <class Format, int fetches, int rows, int vectors, class Load>
HWY_INLINE void add_products(const GemmBlock& block, int64_t row, int64_t column,
                             Lookahead lookahead, Load load,
                             typename Format::Vector (&sums)[rows][vectors]) {
  using T = typename Format::Sum;
  const typename Format::First* a[rows];
#pragma GCC unroll 10
  for (int r = 0; r < rows; ++r)
    a[r] = static_cast<const typename Format::First*>(block.a) + block.row_offsets[row + r];
  // The products of a row of zeros show what a format's bias does to every row.
  static constexpr typename Format::First zeros[Format::group] = {};
  typename Format::Vector biases[vectors];
  WEFT_EACH_VECTOR biases[v] = hn::Zero(typename Format::Tag());
  WEFT_EACH_SUM(sums[r][v] = biases[v]);

  const int64_t b_stride = block.b_row_stride, panel_stride = block.b_panel_stride;
  const T* b = static_cast<const T*>(block.b) + column / panel_columns<T> * panel_stride;
  const int64_t* const end = block.depth_offsets + block.depth;
  const auto step = [&](int64_t offset) HWY_ATTR __attribute__((always_inline)) {
#pragma GCC unroll 4
    for (int i = 0; i < fetches; ++i) __builtin_prefetch(lookahead.next + 64 * i, 0, 2);
    lookahead.next += lookahead.step;
#pragma GCC unroll 2
    for (int part = 0; part < Format::parts; ++part) {
      // Loading the words again costs less than the registers that would keep them.
      if (part > 0) asm("" : "+r"(b));
      decltype(Format::second(biases[0], 0)) line[vectors];
      WEFT_EACH_VECTOR line[v] =
          Format::second(load(b + v / panel_vectors * (panel_stride - panel_columns<T>), v), part);
      WEFT_EACH_SUM(sums[r][v] =
                        Format::add(sums[r][v], Format::first(a[r] + offset, part), line[v]));
      if constexpr (Format::bias != 0)
        WEFT_EACH_VECTOR biases[v] = Format::add(biases[v], Format::first(zeros, part), line[v]);
    }
    b += b_stride;
  };
  // Unrolling the rare shapes of every format would double the time that this file takes to build.
  if constexpr (Format::group == 1 ||
                (vectors == panel_vectors && rows + 1 >= Format::tile_rows && fetches == 1)) {
#pragma GCC unroll 2
    for (const int64_t* offset = block.depth_offsets; offset != end; ++offset) step(*offset);
  } else {
    for (const int64_t* offset = block.depth_offsets; offset != end; ++offset) step(*offset);
  }
  if constexpr (Format::bias != 0) WEFT_EACH_SUM(sums[r][v] = hn::Sub(sums[r][v], biases[v]));
}

// A tile of a narrow format. Its sums, in whole vectors, wait in `held` to be finished.
template <class Format, int rows, int vectors>
HWY_NOINLINE void sum_tile(const GemmBlock& block, int64_t row, int64_t column, Lookahead lookahead,
                           typename Format::Sum* held) {
  using T = typename Format::Sum;
  const typename Format::Tag tag;
  const auto load = [&](const T* line, int v)
                        HWY_ATTR { return hn::LoadU(tag, line + v * lanes<T>); };
  constexpr int lines = HWY_MAX(vectors * lanes<T> * sizeof(T) / 64, 1);
  typename Format::Vector sums[rows][vectors];
  if (lines == panel_vectors && lookahead.step > 64) {
    add_products<Format, lines>(block, row, column, lookahead, load, sums);
  } else {
    add_products<Format, 1>(block, row, column, lookahead, load, sums);
  }
  WEFT_EACH_SUM(hn::StoreU(sums[r][v], tag, held + (r * vectors + v) * lanes<T>));
}

// The tile of C that starts at (row, column). If it is ragged, the columns end in its last vector.
template <class T, int rows, int vectors, bool is_ragged = false>
HWY_NOINLINE void multiply_tile(const GemmBlock& block, int64_t row, int64_t column,
                                Lookahead lookahead) {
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
  // A shallow tile is over before its own part of C could arrive from another core.
  const int64_t ahead =
      block.depth <= 96 && block.rows > 2 * gemm_tile_rows ? 2 * gemm_tile_rows : 0;
#pragma GCC unroll 10
  for (int r = 0; r < rows; ++r) {
#pragma GCC unroll 8
    for (int64_t i = 0; i < vectors * n; i += 64 / sizeof(T))
      claim_line(c + (r + ahead) * c_stride + i);
  }
  Vector sums[rows][vectors];
  constexpr int fetches = rows > 1 && rows <= gemm_tile_rows;
  add_products<Floats<T>, fetches>(block, row, column, lookahead, load, sums);

  if (block.accumulates) {
    const Vector sign = hn::Set(tag, block.subtracts ? -1 : 1);
    WEFT_EACH_SUM(sums[r][v] = hn::MulAdd(sums[r][v], sign, load(c + r * c_stride, v)));
  }
  if constexpr (std::is_same_v<T, float>) {
    if (const Epilogue* e = block.epilogue) {
      if (e->center) WEFT_EACH_SUM(sums[r][v] = hn::Sub(sums[r][v], load(e->center + column, v)));
      if (e->scale || e->bias) {
        Vector scale[vectors], bias[vectors];
        WEFT_EACH_VECTOR {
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
#undef WEFT_EACH_VECTOR

// Calls `visitor.operator()<rows>()`.
template <int most, class Visitor>
HWY_INLINE void visit_rows(int rows, Visitor visitor) {
  if constexpr (most > 1) {
    if (rows < most) return visit_rows<most - 1>(rows, visitor);
  }
  visitor.template operator()<most>();
}

template <class Format, int vectors, bool is_ragged = false>
HWY_INLINE void multiply_rows(const GemmBlock& block, int64_t row, int64_t column, int rows,
                              Lookahead lookahead) {
  visit_rows<most_rows<Format, vectors>>(rows, [&]<int count>() HWY_ATTR {
    multiply_tile<typename Format::Sum, count, vectors, is_ragged>(block, row, column, lookahead);
  });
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

// The sums of one tile, to whole vectors on the stack.
template <class Format, int vectors>
HWY_INLINE void hold_sums(const GemmBlock& block, int64_t row, int64_t column, int rows,
                          Lookahead lookahead, typename Format::Sum* sums) {
  using T = typename Format::Sum;
  if constexpr (Format::group > 1) {
    visit_rows<most_rows<Format, vectors>>(rows, [&]<int count>() HWY_ATTR {
      sum_tile<Format, count, vectors>(block, row, column, lookahead, sums);
    });
  } else {
    const GemmBlock inner{
        rows,
        vectors * lanes<T>,
        block.depth,
        block.a,
        block.row_offsets + row,
        block.depth_offsets,
        static_cast<const T*>(block.b) + column / panel_columns<T> * block.b_panel_stride,
        block.b_row_stride,
        0,
        sums,
        vectors * lanes<T>};
    multiply_rows<Format, vectors>(inner, 0, 0, rows, lookahead);
  }
}

// Without masks, where the columns end inside a vector.
template <class T, int vectors>
void multiply_edge(const GemmBlock& block, int64_t row, int64_t column, int rows,
                   Lookahead lookahead) {
  constexpr int64_t width = vectors * lanes<T>;
  HWY_ALIGN T edge[most_rows<Floats<T>, vectors> * width];
  hold_sums<Floats<T>, vectors>(block, row, column, rows, lookahead, edge);
  const Epilogue epilogue = block.epilogue ? *block.epilogue : Epilogue();
  finish_edge<lanes<T>>(block, epilogue, edge, width, row, column, rows, 0);
}

// Steps through the tiles of a panel. The rows are shared out evenly, since a short tile cannot
// keep the multipliers busy.
template <class Format, int vectors>
class Tiles {
 public:
  HWY_INLINE Tiles(const GemmBlock& block, int64_t column) {
    using T = typename Format::Sum;
    constexpr int64_t step_bytes = panel_columns<T> * sizeof(T);
    const int64_t tiles = ceil_div(block.rows, most_rows<Format, vectors>);
    const T* const panel =
        static_cast<const T*>(block.b) + column / panel_columns<T> * block.b_panel_stride;
    const void* const next =
        column + panel_columns<T> < block.columns ? panel + block.b_panel_stride : block.next_b;
    lookahead = {static_cast<const char*>(block.b)};
    if (block.prefetches && Format::group > 1 && tiles < 4 &&
        block.b_panel_stride == block.depth * panel_columns<T>) {
      // A few rows wait for memory, which is then read in order and at an even pace, no further
      // ahead than the first tile needs.
      const int64_t step = step_bytes / tiles;
      lookahead = {reinterpret_cast<const char*>(panel) + block.depth * (step_bytes - step) +
                       streaming_distance,
                   step};
    } else if (block.prefetches && next) {
      lookahead = {static_cast<const char*>(next),
                   std::min<int64_t>(ceil_div(step_bytes, tiles), 64)};
    }
    fetched_ = block.depth * lookahead.step;
    longer_ = block.rows % tiles;
    rows = static_cast<int>(block.rows / tiles + (longer_ > 0));
  }

  HWY_INLINE void advance() {
    row += rows;
    rows -= --longer_ == 0;
    lookahead.next += fetched_;
  }

  int64_t row = 0;
  int rows;
  Lookahead lookahead;

 private:
  int64_t fetched_, longer_;
};

// Narrow formats, and epilogues with casts, share one copy of the code that finishes sums.
template <class Format, int vectors>
void multiply_and_cast(const GemmBlock& block, int64_t column) {
  using T = typename Format::Sum;
  constexpr int64_t width = vectors * lanes<T>, rows_at_once = 24;
  HWY_ALIGN T sums[(rows_at_once + most_rows<Format, vectors>)*width];
  const Epilogue epilogue = advanced(block.epilogue ? *block.epilogue : Epilogue(), column, column);
  const auto bytes = int64_t(epilogue.casts ? size_of(epilogue.casts->result) : sizeof(T));
  const int64_t stride = block.c_row_stride;
  const T* const earlier = static_cast<const T*>(block.earlier ? block.earlier : block.c) + column;
  const int64_t earlier_stride = block.earlier ? block.earlier_row_stride : stride;
  std::byte* const c = static_cast<std::byte*>(block.c) + column * bytes;
  int64_t first = 0;
  for (Tiles<Format, vectors> tile(block, column); tile.row < block.rows; tile.advance()) {
    const int64_t last = tile.row + tile.rows;
    for (int64_t row = tile.row; row < last; ++row) {
      for (int64_t i = 0; i < width * bytes; i += 64) claim_line(c + row * stride * bytes + i);
    }
    hold_sums<Format, vectors>(block, tile.row, column, tile.rows, tile.lookahead,
                               sums + (tile.row - first) * width);
    if (last - first < rows_at_once && last < block.rows) continue;
    finish_sums({dtype_of<T>, last - first, std::min(width, block.columns - column), sums, width,
                 block.accumulates ? earlier + first * earlier_stride : nullptr, earlier_stride,
                 c + first * stride * bytes, stride, advanced(epilogue, first * stride, 0)});
    first = last;
  }
}

bool has_casts(const GemmBlock& block) { return block.epilogue && block.epilogue->casts; }

template <class Format, int vectors = panel_vectors>
void multiply_panel(const GemmBlock& block, int64_t column) {
  using T = typename Format::Sum;
  const int64_t count = block.columns - column;
  if constexpr (vectors > 1) {
    if (count <= (vectors - 1) * lanes<T>)
      return multiply_panel<Format, vectors - 1>(block, column);
  }
  if constexpr (sizeof(T) == 4) {
    if (Format::group > 1 || has_casts(block))
      return multiply_and_cast<Format, vectors>(block, column);
  }
  if constexpr (Format::group == 1) {
    for (Tiles<Format, vectors> tile(block, column); tile.row < block.rows; tile.advance()) {
      if (count >= vectors * lanes<T>) {
        multiply_rows<Format, vectors>(block, tile.row, column, tile.rows, tile.lookahead);
      } else if constexpr (has_masks) {
        multiply_rows<Format, vectors, true>(block, tile.row, column, tile.rows, tile.lookahead);
      } else {
        multiply_edge<T, vectors>(block, tile.row, column, tile.rows, tile.lookahead);
      }
    }
  }
}

template <class Format>
void multiply(const GemmBlock& block) {
  using T = typename Format::Sum;
  int64_t column = 0;
  if constexpr (Format::group == 1) {
    for (; block.rows == 1 && !has_casts(block) && column + row_vectors * lanes<T> <= block.columns;
         column += row_vectors * lanes<T>)
      multiply_tile<T, 1, row_vectors>(block, 0, column, {});
  }
  for (; column < block.columns; column += panel_columns<T>) multiply_panel<Format>(block, column);
}

template <class Format>
GemmKernel kernel_of() {
  using T = typename Format::Sum;
  GemmKernel kernel{multiply<Format>,
                    nullptr,
                    lanes<T>,
                    panel_columns<T>,
                    lanes<T>,
                    Format::group,
                    dtype_of<typename Format::First>};
  if constexpr (Format::group > 1) {
    kernel.pack = pack_groups<hwy::UnsignedFromSize<sizeof(typename Format::Second)>>;
  } else {
    kernel.pack = pack<T>;
    if (has_masks) kernel.read_columns = 1;
  }
  return kernel;
}

GemmKernel kernel_of_bytes() {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  return has(HWY_TARGET == HWY_AVX2 ? Extension::avx_vnni : Extension::avx512_vnni)
             ? kernel_of<Bytes<VnniDots>>()
             : kernel_of<Bytes<WidenedDots>>();
#else
#if HWY_ARCH_ARM_A64 && HWY_TARGET == HWY_NEON
  if (has(Extension::i8mm)) return kernel_of<Bytes<I8mmDots>>();
  if (has(Extension::dot)) return kernel_of<Bytes<NeonDots>>();
#endif
  return kernel_of<Bytes<PortableDots>>();
#endif
}

template <class Dots>
GemmKernel kernel_of_pairs() {
  if constexpr (Dots::exist) {
    if (Dots::are_fast()) return kernel_of<Pairs<Dots>>();
  }
  return kernel_of<WidenedPairs>();
}

GemmKernel find_gemm(DType second) {
  switch (second) {
    case f32: return kernel_of<Floats<float>>();
    case bf16: return kernel_of_pairs<PairDots>();
    case i8: return kernel_of_bytes();
    default: return kernel_of<Floats<double>>();
  }
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {

HWY_EXPORT(find_gemm);

GemmKernel gemm_kernel(DType second) { return HWY_DYNAMIC_DISPATCH(find_gemm)(second); }

}  // namespace weft::cpu
#endif
