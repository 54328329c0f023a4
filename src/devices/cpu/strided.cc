#include "devices/cpu/strided.h"

#include <algorithm>
#include <cstring>

namespace weft::cpu {
namespace {

using Quad = std::uint32_t __attribute__((vector_size(16)));

// `from` holds four columns and `to` four rows.
void transpose_quad(const std::uint32_t* from, int64_t from_stride, std::uint32_t* to,
                    int64_t to_stride) {
  const auto in = [&](int i) {
    Quad quad;
    std::memcpy(&quad, from + i * from_stride, sizeof quad);
    return quad;
  };
  const auto out = [&](int i, Quad quad) { std::memcpy(to + i * to_stride, &quad, sizeof quad); };
  const Quad a = in(0), b = in(1), c = in(2), d = in(3);
  const Quad low_ab = __builtin_shufflevector(a, b, 0, 4, 1, 5);
  const Quad low_cd = __builtin_shufflevector(c, d, 0, 4, 1, 5);
  const Quad high_ab = __builtin_shufflevector(a, b, 2, 6, 3, 7);
  const Quad high_cd = __builtin_shufflevector(c, d, 2, 6, 3, 7);
  out(0, __builtin_shufflevector(low_ab, low_cd, 0, 1, 4, 5));
  out(1, __builtin_shufflevector(low_ab, low_cd, 2, 3, 6, 7));
  out(2, __builtin_shufflevector(high_ab, high_cd, 0, 1, 4, 5));
  out(3, __builtin_shufflevector(high_ab, high_cd, 2, 3, 6, 7));
}

template <class T>
void copy_rows(const T* from, Strides in, T* to, Strides out, int64_t rows, int64_t columns) {
  for (int64_t row = 0; row < rows; ++row, from += in.row, to += out.row) {
    if (in.column == 0 && out.column == 1) {
      const T value = *from;
#pragma omp simd
      for (int64_t i = 0; i < columns; ++i) to[i] = value;
    } else {
      for (int64_t i = 0; i < columns; ++i) to[i * out.column] = from[i * in.column];
    }
  }
}

void transpose(const std::uint32_t* from, Strides in, std::uint32_t* to, Strides out, int64_t rows,
               int64_t columns) {
  const int64_t even_rows = rows / 4 * 4, even_columns = columns / 4 * 4;
  // Sixteen rows use up each cache line of the source before it can be evicted.
  for (int64_t band = 0; band < even_rows; band += 16) {
    const int64_t band_end = std::min(band + 16, even_rows);
    for (int64_t column = 0; column < even_columns; column += 4) {
      for (int64_t row = band; row < band_end; row += 4)
        transpose_quad(from + column * in.column + row, in.column, to + row * out.row + column,
                       out.row);
    }
  }
  if (even_columns < columns)
    copy_rows(from + even_columns * in.column, in, to + even_columns, out, even_rows, columns % 4);
  copy_rows(from + even_rows, in, to + even_rows * out.row, out, rows % 4, columns);
}

}  // namespace

void copy_matrix(const void* from, Strides in, void* to, Strides out, int64_t rows, int64_t columns,
                 std::size_t element_bytes) {
  if (columns == 0) return;
  if (element_bytes == 4 && in.row == 1 && in.column > 1 && out.column == 1) {
    return transpose(static_cast<const std::uint32_t*>(from), in, static_cast<std::uint32_t*>(to),
                     out, rows, columns);
  }
  if (in.column == 1 && out.column == 1) {
    const auto bytes = int64_t(element_bytes), from_row = in.row * bytes, to_row = out.row * bytes;
    return visit_run(columns * bytes, [=](auto copy) {
      for (int64_t row = 0; row < rows; ++row)
        copy(static_cast<std::byte*>(to) + row * to_row,
             static_cast<const std::byte*>(from) + row * from_row);
    });
  }
  if (columns < 4 && rows > 4) {
    // The inner loop should be the long one.
    std::swap(rows, columns);
    std::swap(in.row, in.column);
    std::swap(out.row, out.column);
  }
  visit_size(element_bytes, [&]<class T>(T) {
    copy_rows(static_cast<const T*>(from), in, static_cast<T*>(to), out, rows, columns);
  });
}

void read_elements(const View& view, std::size_t element_bytes, const std::byte* start,
                   int64_t first, int64_t count, std::byte* to) {
  const std::size_t rank = view.dims.size();
  const int64_t length = view.dims.back(), height = rank > 1 ? view.dims[rank - 2] : 1;
  const Strides strides{rank > 1 ? view.strides[rank - 2] : 0, view.strides.back()};
  while (count > 0) {
    const int64_t row = first / length, column = first % length;
    const int64_t columns = std::min(length - column, count);
    const int64_t rows = columns < length ? 1 : std::min(count / length, height - row % height);
    const int64_t offset = offset_of(view, rank - 1, row) + column * strides.column;
    copy_matrix(start + offset * int64_t(element_bytes), strides, to, {columns, 1}, rows, columns,
                element_bytes);
    first += rows * columns;
    count -= rows * columns;
    to += rows * columns * element_bytes;
  }
}

}  // namespace weft::cpu
