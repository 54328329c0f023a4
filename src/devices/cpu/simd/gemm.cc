// A packed matrix product. A block of B's panel is copied to where it is contiguous and stays in
// cache, and each few rows of A are then multiplied by it, straight from where they lie.

#include "devices/cpu/simd/gemm.h"

#include <algorithm>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "devices/cpu/simd/gemm.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// With AVX-512's 32 registers, 24 accumulate; with 16, 12 do.
constexpr int tile_rows = 6;
constexpr int tile_vectors = HWY_TARGET <= HWY_AVX3 ? 4 : 2;
constexpr int64_t max_block_depth = 256;

template <class T>
constexpr int64_t lanes = hn::MaxLanes(hn::ScalableTag<T>());

template <class T>
struct TileProduct {
  const T* a;
  Strides a_strides;
  const T* b;
  int64_t b_stride;
  T* c;
  int64_t c_stride;
  int64_t depth;
  bool accumulates;
};

template <class T, int rows, int vectors>
HWY_NOINLINE void multiply_tile(const TileProduct<T>& product) {
  const hn::ScalableTag<T> tag;
  const TileProduct<T> p = product;
  hn::Vec<decltype(tag)> sums[rows][vectors];
#pragma GCC unroll 24
  for (int i = 0; i < rows * vectors; ++i) sums[i / vectors][i % vectors] = hn::Zero(tag);

  const T *a = p.a, *b = p.b;
  for (int64_t k = p.depth; k > 0; --k, a += p.a_strides.column, b += p.b_stride) {
    hn::Vec<decltype(tag)> line[vectors];
#pragma GCC unroll 4
    for (int v = 0; v < vectors; ++v) line[v] = hn::LoadU(tag, b + v * lanes<T>);
#pragma GCC unroll 6
    for (int r = 0; r < rows; ++r) {
      const auto factor = hn::Set(tag, a[r * p.a_strides.row]);
#pragma GCC unroll 4
      for (int v = 0; v < vectors; ++v) sums[r][v] = hn::MulAdd(factor, line[v], sums[r][v]);
    }
  }

#pragma GCC unroll 24
  for (int i = 0; i < rows * vectors; ++i) {
    T* out = p.c + i / vectors * p.c_stride + i % vectors * lanes<T>;
    const auto sum = sums[i / vectors][i % vectors];
    hn::StoreU(p.accumulates ? hn::Add(sum, hn::LoadU(tag, out)) : sum, tag, out);
  }
}

template <class T, int vectors>
void multiply_rows(const TileProduct<T>& product, int rows) {
  switch (rows) {
    case 6: return multiply_tile<T, 6, vectors>(product);
    case 4: return multiply_tile<T, 4, vectors>(product);
    case 2: return multiply_tile<T, 2, vectors>(product);
    default: return multiply_tile<T, 1, vectors>(product);
  }
}

// All the rows of A by one block of B, which has `vectors` whole vectors in each row.
template <class T, int vectors>
void multiply_block(TileProduct<T> product, int64_t rows, int64_t columns) {
  constexpr int64_t width = vectors * lanes<T>;
  T* c = product.c;
  const int64_t c_stride = product.c_stride;
  const bool accumulates = product.accumulates, is_ragged = columns < width;
  HWY_ALIGN T edge[tile_rows * width];
  if (is_ragged) {
    product.c_stride = width;
    product.accumulates = false;
  }
  while (rows > 0) {
    const int count = rows >= 6 && rows != 8 ? 6 : rows >= 4 ? 4 : rows >= 2 ? 2 : 1;
    product.c = is_ragged ? edge : c;
    multiply_rows<T, vectors>(product, count);
    for (int r = 0; is_ragged && r < count; ++r) {
      T* out = c + r * c_stride;
#pragma omp simd
      for (int64_t i = 0; i < columns; ++i)
        out[i] = edge[r * width + i] + (accumulates ? out[i] : 0);
    }
    product.a += count * product.a_strides.row;
    c += count * c_stride;
    rows -= count;
  }
}

template <class T, int vectors>
void pack(const T* b, Strides strides, int64_t depth, int64_t columns, T* packed) {
  const hn::ScalableTag<T> tag;
  constexpr int64_t width = vectors * lanes<T>;
  if (columns < width) std::memset(packed, 0, depth * width * sizeof(T));
  if (columns < width || strides.column != 1)
    return copy_matrix(b, strides, packed, {width, 1}, depth, columns, sizeof(T));
  for (int64_t k = 0; k < depth; ++k, b += strides.row, packed += width) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < width; i += lanes<T>) hn::Store(hn::LoadU(tag, b + i), tag, packed + i);
  }
}

template <class T, int vectors = tile_vectors>
void multiply_panel(const GemmPanel& panel) {
  constexpr int64_t width = vectors * lanes<T>;
  if constexpr (vectors > 1) {
    if (panel.columns <= width - lanes<T>) return multiply_panel<T, vectors - 1>(panel);
  }
  // Packing does not pay if each element is read once, or if they are side by side already.
  const bool reads_in_place = panel.b_strides.column == 1 && panel.columns == width &&
                              (panel.rows <= tile_rows || panel.b_strides.row == width);
  const int64_t block_depth = ceil_div(panel.depth, ceil_div(panel.depth, max_block_depth));
  for (int64_t k = 0; k < panel.depth; k += block_depth) {
    TileProduct<T> product{
        .a = static_cast<const T*>(panel.a) + k * panel.a_strides.column,
        .a_strides = panel.a_strides,
        .b = static_cast<const T*>(panel.b) + k * panel.b_strides.row,
        .b_stride = panel.b_strides.row,
        .c = static_cast<T*>(panel.c),
        .c_stride = panel.c_row_stride,
        .depth = std::min(block_depth, panel.depth - k),
        .accumulates = k > 0,
    };
    if (!reads_in_place) {
      T* packed = static_cast<T*>(panel.scratch);
      pack<T, vectors>(product.b, panel.b_strides, product.depth, panel.columns, packed);
      product.b = packed;
      product.b_stride = width;
    }
    multiply_block<T, vectors>(product, panel.rows, panel.columns);
  }
}

template <class T>
GemmKernel kernel_of() {
  constexpr int64_t width = tile_vectors * lanes<T>;
  return {multiply_panel<T>, tile_rows, width, max_block_depth * width * sizeof(T)};
}

GemmKernel find_gemm(DType dtype) {
  return dtype == f32 ? kernel_of<float>() : kernel_of<double>();
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {

HWY_EXPORT(find_gemm);

GemmKernel gemm_kernel(DType dtype) { return HWY_DYNAMIC_DISPATCH(find_gemm)(dtype); }

}  // namespace weft::cpu
#endif
