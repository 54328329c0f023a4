// The inner loops of every matrix product and dense convolution.

#include "devices/cpu/simd/gemm.h"

#include <algorithm>
#include <cstring>

#include "devices/cpu/simd/finishing.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "devices/cpu/simd/gemm.cc"
#include <hwy/foreach_target.h>

#include "devices/cpu/simd/epilogue-inl.h"
#include "devices/cpu/simd/gemm_formats-inl.h"
#include "devices/cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

// With AVX-512's 32 registers, 24 accumulate; with 16, 12 do.
constexpr int panel_vectors = HWY_TARGET <= HWY_AVX3 ? 4 : 2;
// A single row needs this many sums under way to hide the latency of each.
constexpr int row_vectors = 8;
// So does a single column of vectors, and each row takes one of the few registers for addresses.
template <class Format, int vectors>
constexpr int most_rows = vectors == 1 ? 9 : Format::tile_rows;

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
#pragma GCC unroll 2
  for (const int64_t* offset = block.depth_offsets; offset != end; ++offset, b += b_stride) {
#pragma GCC unroll 4
    for (int i = 0; i < fetches; ++i) __builtin_prefetch(lookahead.next + 64 * i, 0, 2);
    lookahead.next += lookahead.step;
#pragma GCC unroll 2
    for (int part = 0; part < Format::parts; ++part) {
      decltype(Format::second(biases[0], 0)) line[vectors];
      WEFT_EACH_VECTOR line[v] =
          Format::second(load(b + v / panel_vectors * (panel_stride - panel_columns<T>), v), part);
      WEFT_EACH_SUM(sums[r][v] =
                        Format::add(sums[r][v], Format::first(a[r] + *offset, part), line[v]));
      if constexpr (Format::bias != 0)
        WEFT_EACH_VECTOR biases[v] = Format::add(biases[v], Format::first(zeros, part), line[v]);
    }
  }
  if constexpr (Format::bias != 0) WEFT_EACH_SUM(sums[r][v] = hn::Sub(sums[r][v], biases[v]));
}

// A tile of a narrow format, whose C is only a place for whole vectors to wait.
template <class Format, int rows, int vectors>
HWY_NOINLINE void sum_tile(const GemmBlock& block, int64_t row, int64_t column,
                           Lookahead lookahead) {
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
  T* const c = static_cast<T*>(block.c);
  WEFT_EACH_SUM(hn::StoreU(sums[r][v], tag, c + (r * vectors + v) * lanes<T>));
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

template <class Format, int vectors, bool is_ragged = false, int most = most_rows<Format, vectors>>
HWY_INLINE void multiply_rows(const GemmBlock& block, int64_t row, int64_t column, int rows,
                              Lookahead lookahead) {
  if constexpr (most > 1) {
    if (rows < most)
      return multiply_rows<Format, vectors, is_ragged, most - 1>(block, row, column, rows,
                                                                 lookahead);
  }
  if constexpr (Format::group > 1) {
    sum_tile<Format, most, vectors>(block, row, column, lookahead);
  } else {
    multiply_tile<typename Format::Sum, most, vectors, is_ragged>(block, row, column, lookahead);
  }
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

// Calls `multiply(row, rows, lookahead)` for each tile of a panel. The rows are shared out evenly,
// since a short tile cannot keep the multipliers busy.
template <class Format, int vectors, class Multiply>
HWY_INLINE void for_each_tile(const GemmBlock& block, int64_t column, Multiply multiply) {
  using T = typename Format::Sum;
  constexpr int64_t step_bytes = panel_columns<T> * sizeof(T);
  const int64_t tiles = ceil_div(block.rows, most_rows<Format, vectors>);
  const T* const panel =
      static_cast<const T*>(block.b) + column / panel_columns<T> * block.b_panel_stride;
  const void* const next =
      column + panel_columns<T> < block.columns ? panel + block.b_panel_stride : block.next_b;
  Lookahead lookahead{static_cast<const char*>(block.b)};
  if (block.prefetches && Format::group > 1 && tiles < 4 &&
      block.b_panel_stride == block.depth * panel_columns<T>) {
    // A few rows wait for memory, which is then read in order and at an even pace, no further ahead
    // than the first tile needs.
    const int64_t step = step_bytes / tiles;
    lookahead = {reinterpret_cast<const char*>(panel) + block.depth * (step_bytes - step) + 4096,
                 step};
  } else if (block.prefetches && next) {
    lookahead = {static_cast<const char*>(next),
                 std::min<int64_t>(ceil_div(step_bytes, tiles), 64)};
  }
  const int64_t fetched = block.depth * lookahead.step;
  const int64_t least = block.rows / tiles, longer = block.rows % tiles;
  for (int64_t tile = 0, row = 0; tile < tiles; ++tile) {
    const int rows = static_cast<int>(least + (tile < longer));
    multiply(row, rows, lookahead);
    row += rows;
    lookahead.next += fetched;
  }
}

// Narrow formats, and epilogues with casts, share one copy of the code that finishes sums.
template <class Format, int vectors>
void multiply_and_cast(const GemmBlock& block, int64_t column) {
  using T = typename Format::Sum;
  constexpr int64_t width = vectors * lanes<T>, rows_at_once = 12;
  HWY_ALIGN T sums[(rows_at_once + most_rows<Format, vectors>)*width];
  const Epilogue epilogue = block.epilogue ? *block.epilogue : Epilogue();
  const auto bytes = int64_t(epilogue.casts ? size_of(epilogue.casts->result) : sizeof(T));
  const auto residual_bytes = int64_t(epilogue.casts ? size_of(epilogue.casts->residual) : 4);
  const int64_t stride = block.c_row_stride;
  const T* const earlier = static_cast<const T*>(block.earlier ? block.earlier : block.c);
  const int64_t earlier_stride = block.earlier ? block.earlier_row_stride : stride;
  std::byte* const c = static_cast<std::byte*>(block.c);
  int64_t first = 0;
  for_each_tile<Format, vectors>(
      block, column, [&](int64_t row, int rows, Lookahead lookahead) HWY_ATTR {
        for (int64_t r = row; r < row + rows; ++r) {
          const int64_t element = r * stride + column;
          for (int64_t i = 0; i < width * bytes; i += 64) claim_line(c + element * bytes + i);
          for (int64_t i = 0; epilogue.residual && i < width * residual_bytes; i += 64) {
            __builtin_prefetch(reinterpret_cast<const char*>(epilogue.residual) +
                               element * residual_bytes + i);
          }
        }
        hold_sums<Format, vectors>(block, row, column, rows, lookahead,
                                   sums + (row - first) * width);
        const int64_t last = row + rows, element = first * stride + column;
        if (last - first < rows_at_once && last < block.rows) return;
        finish_sums({dtype_of<T>, last - first, std::min(width, block.columns - column), sums,
                     width, block.accumulates ? earlier + first * earlier_stride + column : nullptr,
                     earlier_stride, c + element * bytes, stride,
                     advanced(epilogue, element, column)});
        first = last;
      });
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
    for_each_tile<Format, vectors>(
        block, column, [&](int64_t row, int rows, Lookahead lookahead) HWY_ATTR {
          if (count >= vectors * lanes<T>) {
            multiply_rows<Format, vectors>(block, row, column, rows, lookahead);
          } else if constexpr (has_masks) {
            multiply_rows<Format, vectors, true>(block, row, column, rows, lookahead);
          } else {
            multiply_edge<T, vectors>(block, row, column, rows, lookahead);
          }
        });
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

// Of `T`, an unsigned type: whole steps of whole vectors, from rows that run along memory.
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
    int64_t done = 0;
    if (has_words) {
      copy_matrix(b, {1, strides.column / group}, panel, {width, 1}, steps, done = count, 4);
    } else if (strides.column == 1) {
      interleave(b, strides.row, steps, done = count - count % lanes<uint32_t>, panel, width);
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
