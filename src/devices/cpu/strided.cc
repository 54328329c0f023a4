#include "devices/cpu/strided.h"

#include <algorithm>
#include <cstring>

#include "devices/cpu/simd/moves.h"

namespace weft::cpu {
namespace {

// Rows of a few bytes to adjacent ones. All but the outermost take one move, whose excess lies
// among the other rows on both sides.
template <std::size_t moved>
void pack_short_rows(const std::byte* from, int64_t from_row, std::byte* to, int64_t rows,
                     int64_t bytes) {
  std::memcpy(to, from, bytes);
#pragma GCC unroll 4
  for (int64_t row = 1; row < rows - 1; ++row)
    std::memcpy(to + row * bytes, from + row * from_row, moved);
  std::memcpy(to + (rows - 1) * bytes, from + (rows - 1) * from_row, bytes);
}

void copy_runs(const std::byte* from, int64_t from_row, std::byte* to, int64_t to_row, int64_t rows,
               int64_t bytes) {
  if (to_row == bytes && std::abs(from_row) >= bytes && rows >= 32) {
    if (bytes == 3) return pack_short_rows<4>(from, from_row, to, rows, bytes);
    if (bytes > 4 && bytes <= 8) return pack_short_rows<8>(from, from_row, to, rows, bytes);
    if (bytes > 8 && bytes <= 16) return pack_short_rows<16>(from, from_row, to, rows, bytes);
  }
  visit_run(bytes, [=](auto copy) {
    for (int64_t row = 0; row < rows; ++row) copy(to + row * to_row, from + row * from_row);
  });
}

void read_matrices(const View& view, std::size_t element_bytes, const std::byte* start,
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

}  // namespace

void copy_matrix(const void* from, Strides in, void* to, Strides out, int64_t rows, int64_t columns,
                 std::size_t element_bytes) {
  if (columns == 0) return;
  if (in.column != 1 || out.column != 1)
    return rearrange_matrix(from, in, to, out, rows, columns, element_bytes);
  const auto bytes = int64_t(element_bytes);
  copy_runs(static_cast<const std::byte*>(from), in.row * bytes, static_cast<std::byte*>(to),
            out.row * bytes, rows, columns * bytes);
}

std::optional<View> one_for_each_run(const View& view, int64_t inner) {
  View runs = collapsed(view);
  if (runs.strides.back() != 0 || runs.dims.back() % inner != 0) return std::nullopt;
  runs.dims.back() /= inner;
  return collapsed(runs);
}

void read_elements(const View& view, std::size_t element_bytes, const std::byte* start,
                   int64_t first, int64_t count, std::byte* to) {
  const std::size_t rank = view.dims.size();
  const int64_t period = rank > 2 ? view.dims[rank - 2] * view.dims.back() : count;
  if (2 * period > count || view.strides[rank - 3] != 0)
    return read_matrices(view, element_bytes, start, first, count, to);
  // A small matrix that repeats, as a group norm's means do, is read once and then doubled.
  const int64_t stretch = period * view.dims[rank - 3];
  while (count > 0) {
    const int64_t length = std::min(count, stretch - first % stretch);
    read_matrices(view, element_bytes, start, first, std::min(period, length), to);
    for (int64_t done = period; done < length; done *= 2)
      std::memcpy(to + done * element_bytes, to, std::min(done, length - done) * element_bytes);
    first += length;
    count -= length;
    to += length * element_bytes;
  }
}

}  // namespace weft::cpu
