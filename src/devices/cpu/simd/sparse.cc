// Each entry of a sparse row adds a multiple of a dense row to sums that stay in registers. Where
// the second matrix is sparse too, a few of its rows at a time are spread out into such dense ones.

#include <algorithm>

#include "devices/cpu/kernel.h"
#include "program/ir/refusals.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "devices/cpu/simd/sparse.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr int64_t block_columns = 64;

template <class T>
struct Matrix {
  Matrix(const Frame& frame, const Address* at)
      : starts(frame.at<int64_t>(at[0])),
        ends(frame.at<int64_t>(at[1])),
        columns(frame.at<std::int32_t>(at[2])),
        values(frame.at<T>(at[3])) {}

  template <class Visitor>
  void for_each_entry(int64_t row, Visitor visit) const {
    for (int64_t entry = starts[row], end = ends[row]; entry < end; ++entry)
      visit(columns[entry], values[entry]);
  }

  const int64_t *starts, *ends;
  const std::int32_t* columns;
  const T* values;
};

// The columns [done, count) of one row of the result. `line_of` gives a column's dense row.
template <int vectors, class Tag, class T, class Lines>
HWY_INLINE void multiply_columns(Tag tag, const Matrix<T>& a, int64_t row, Lines line_of, T* out,
                                 int64_t& done, int64_t count) {
  const int64_t lanes = hn::Lanes(tag), end = a.ends[row];
  for (; done + vectors * lanes <= count; done += vectors * lanes) {
    hn::Vec<Tag> sums[vectors];
#pragma GCC unroll 8
    for (auto& sum : sums) sum = hn::Zero(tag);
    for (int64_t entry = a.starts[row]; entry < end; ++entry) {
      const T* line = line_of(a.columns[entry]) + done;
#pragma GCC unroll 4
      for (int v = 0; v < vectors; ++v)
        sums[v] =
            hn::MulAdd(hn::Set(tag, a.values[entry]), hn::LoadU(tag, line + v * lanes), sums[v]);
    }
#pragma GCC unroll 4
    for (int v = 0; v < vectors; ++v) hn::StoreU(sums[v], tag, out + done + v * lanes);
  }
}

template <class T, class Lines>
HWY_INLINE void multiply_row(const Matrix<T>& a, int64_t row, Lines line_of, T* out,
                             int64_t count) {
  int64_t done = 0;
  multiply_columns<4>(hn::ScalableTag<T>(), a, row, line_of, out, done, count);
  multiply_columns<1>(hn::ScalableTag<T>(), a, row, line_of, out, done, count);
  multiply_columns<1>(hn::CappedTag<T, 1>(), a, row, line_of, out, done, count);
}

template <class T>
void multiply_by_sparse(const Matrix<T>& a, const Matrix<T>& b, T* out, int64_t width, int64_t n,
                        int64_t first, int64_t last, std::byte* scratch) {
  // Each column's line of the table. Line 0 is zeros.
  auto* const lines = reinterpret_cast<std::uint32_t*>(scratch);
  T* const table = reinterpret_cast<T*>(scratch + whole_lines(width * sizeof *lines));
  std::fill_n(lines, width, 0);
  std::fill_n(table, block_columns, 0);
  const auto line_of = [=](int column) { return table + lines[column] * block_columns; };
  for (int64_t start = 0; start < n; start += block_columns) {
    const int64_t count = std::min(block_columns, n - start);
    for (std::uint32_t k = 0, used = 0; k < count; ++k) {
      b.for_each_entry(start + k, [&](int column, T value) {
        if (lines[column] == 0) {
          lines[column] = ++used;
          std::fill_n(line_of(column), block_columns, 0);
        }
        line_of(column)[k] = value;
      });
    }
    for (int64_t row = first; row < last; ++row)
      multiply_row(a, row, line_of, out + row * n + start, count);
    for (int64_t k = 0; k < count; ++k)
      b.for_each_entry(start + k, [&](int column, T) { lines[column] = 0; });
  }
}

// `at` has the operands and then the result.
template <class T>
void multiply(const Frame& frame, const std::vector<Address>& at, int64_t width, int64_t n,
              int64_t first, int64_t last, int thread) {
  const Matrix<T> a(frame, &at[0]);
  T* const out = frame.at<T>(at.back());
  if (at.size() > 6)
    return multiply_by_sparse(a, {frame, &at[4]}, out, width, n, first, last,
                              frame.scratch_of(thread));
  const auto line_of = [n, b = frame.at<T>(at[4])](int column) { return b + column * n; };
  for (int64_t row = first; row < last; ++row) multiply_row(a, row, line_of, out + row * n, n);
}

auto find_sparse_loop(DType dtype) -> decltype(&multiply<float>) {
  return dtype == f32 ? multiply<float> : multiply<double>;
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {

HWY_EXPORT(find_sparse_loop);

namespace {

bool is_well_formed(int64_t start, int64_t end, const std::int32_t* columns, int64_t entries,
                    int64_t width) {
  if (start < 0 || start > end || end > entries) return false;
  return start == end || (columns[start] >= 0 && columns[end - 1] < width &&
                          std::adjacent_find(columns + start, columns + end,
                                             std::greater_equal()) == columns + end);
}

}  // namespace

Kernel compile(const SparseMatmul& product, const Site& site) {
  std::vector<Address> at;
  Dims counts;
  for (const View& operand : site.instruction.operands) {
    at.push_back(site.address(operand));
    counts.push_back(operand.count());
  }
  at.push_back(site.result_address());
  const int64_t m = site.result().dims[0], n = site.result().dims[1], width = product.width;
  const auto run = [=, loop = HWY_DYNAMIC_DISPATCH(find_sparse_loop)(site.result().dtype)](
                       const Frame& frame) {
    for (std::size_t first = 0; first + 4 <= counts.size(); first += 4) {
      for (int64_t row = 0; row < counts[first]; ++row) {
        if (!is_well_formed(frame.at<int64_t>(at[first])[row],
                            frame.at<int64_t>(at[first + 1])[row],
                            frame.at<std::int32_t>(at[first + 2]), counts[first + 2], width))
          throw malformed_row(product, first == 0 ? row : m + row, m);
      }
    }
    parallel_for(
        threads_for(0.05 * (product.row_length + 1) * double(m) * double(n + 16), frame.threads), m,
        [&](int64_t first, int64_t last, int thread) {
          loop(frame, at, width, n, first, last, thread);
        });
  };
  if (counts.size() < 8) return {run};
  const int64_t line_bytes = HWY_NAMESPACE::block_columns * int64_t(size_of(site.result().dtype));
  return {
      run, 0,
      whole_lines(width * sizeof(std::uint32_t)) + (std::min(width, counts[6]) + 1) * line_bytes};
}

}  // namespace weft::cpu
#endif
