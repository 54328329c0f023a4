// Scans and sorts.

#include <algorithm>
#include <cstring>
#include <numeric>

#include "devices/cpu/kernel.h"
#include "devices/cpu/map/scalar_functions.h"
#include "devices/cpu/map/tiles.h"

namespace weft::cpu {
namespace {

// `order` has room for `size` indices, and the first `count` are the answer.
using RowSort = void (*)(const void* row, int64_t size, int64_t count, bool descends,
                         int64_t* order);

template <class T>
void sort_row(const void* row, int64_t size, int64_t count, bool descends, int64_t* order) {
  const T* keys = static_cast<const T*>(row);
  const auto is_less = [](T x, T y) { return x < y || (std::isnan(y) && !std::isnan(x)); };
  const auto precedes = [&](int64_t i, int64_t j) {
    const T x = keys[descends ? j : i], y = keys[descends ? i : j];
    return is_less(x, y) || (i < j && !is_less(y, x));
  };
  std::iota(order, order + size, 0);
  if (count < size / 2) {
    std::partial_sort(order, order + count, order + size, precedes);
  } else {
    std::sort(order, order + size, precedes);
  }
}

}  // namespace

Kernel compile(const Scan& scan, const Site& site) {
  const View& table = site.result();
  const int64_t outer = table.dims[0], size = table.dims[1], inner = table.dims[2];
  const int64_t row_bytes = inner * int64_t(size_of(table.dtype));
  const RowLoop along_rows = scalar_row_scan(scan.combine, table.dtype);
  const TileLoop across_rows = scalar_loop(scan.combine, table.dtype);
  const Address source = site.operand_address(0), target = site.result_address();
  return {[=](const Frame& frame) {
    const int threads = threads_for(double(outer * size * inner), frame.threads);
    parallel_for(threads, outer, [&](int64_t first, int64_t last, int) {
      const std::byte* in = frame.at(source) + first * size * row_bytes;
      std::byte* out = frame.at(target) + first * size * row_bytes;
      if (inner == 1) return along_rows(in, out, last - first, size);
      for (int64_t row = 0; row < (last - first) * size; ++row, in += row_bytes, out += row_bytes) {
        if (row % size == 0) {
          std::memcpy(out, in, row_bytes);
        } else {
          across_rows({{out - row_bytes, in}, out, inner});
        }
      }
    });
  }};
}

Kernel compile(const Sort& sort, const Site& site) {
  const View& table = site.operand(0);
  const int64_t rows = table.dims[0], size = table.dims[1], count = site.result().dims[1];
  const int64_t row_bytes = size * int64_t(size_of(table.dtype));
  const RowSort sort_one =
      visit_arithmetic(table.dtype, []<class T>(T) -> RowSort { return sort_row<T>; });
  const Address source = site.operand_address(0), target = site.result_address();
  const auto run = [=](const Frame& frame) {
    const int threads = threads_for(5 * double(rows * size), frame.threads);
    parallel_for(threads, rows, [&](int64_t first, int64_t last, int thread) {
      auto* order = reinterpret_cast<int64_t*>(frame.scratch_of(thread));
      for (int64_t row = first; row < last; ++row) {
        sort_one(frame.at(source) + row * row_bytes, size, count, sort.order == Order::descending,
                 order);
        std::copy_n(order, count, frame.at<int64_t>(target) + row * count);
      }
    });
  };
  return {run, 0, size * sizeof(int64_t)};
}

}  // namespace weft::cpu
