#include "devices/cpu/gathering.h"

#include <algorithm>

#include "devices/cpu/map/tiles.h"
#include "devices/cpu/simd/moves.h"
#include "program/ir/refusals.h"

namespace weft::cpu {
namespace {

// One move for each, whose excess lies in the next row on both sides.
template <std::size_t moved>
void gather_short_rows(const std::byte* table, int64_t size, std::span<const int64_t> indices,
                       std::byte* to, int64_t bytes) {
#pragma GCC unroll 4
  for (const int64_t index : indices.first(indices.size() - 1)) {
    index + 1 < size ? std::memcpy(to, table + index * bytes, moved)
                     : std::memcpy(to, table + index * bytes, bytes);
    to += bytes;
  }
  std::memcpy(to, table + indices.back() * bytes, bytes);
}

// `bytes` of each.
void gather_rows(const std::byte* table, int64_t size, int64_t row_bytes,
                 std::span<const int64_t> indices, std::byte* to, int64_t bytes) {
  if (std::size_t(bytes) >= 64) return gather_long_rows(table, row_bytes, indices, to, bytes);
  if (bytes == row_bytes && size >= 64) {
    if (bytes == 3) return gather_short_rows<4>(table, size, indices, to, bytes);
    if (bytes == 12) return gather_short_rows<16>(table, size, indices, to, bytes);
  }
  visit_run(bytes, [=, from = indices.data(), count = std::ssize(indices)](auto copy) {
#pragma GCC unroll 2
    for (int64_t i = 0; i < count; ++i) copy(to + i * bytes, table + from[i] * row_bytes);
  });
}

}  // namespace

void check_indices(const int64_t* indices, int64_t count, int64_t size, Negative negative) {
  if (are_in_range(indices, count, size, negative == Negative::skipped)) return;
  for (int64_t i = 0; i < count; ++i) {
    if (indices[i] >= size || (indices[i] < 0 && negative == Negative::fails))
      throw index_out_of_range(indices[i], size);
  }
}

Gathering::Gathering(const Site& site, const View& table, const View& indices)
    : table_(site.address(table)),
      indices_(site.address(indices)),
      batch_(table.dims[0]),
      outer_(table.dims[1]),
      size_(table.dims[2]),
      inner_(table.dims[3]),
      count_(indices.dims[1]),
      element_bytes_(int64_t(size_of(table.dtype))) {}

void Gathering::check(const Frame& frame) const {
  check_indices(frame.at<int64_t>(indices_), batch_ * count_, size_, Negative::fails);
}

double Gathering::nanoseconds() const {
  return double(rows()) * (1 + 0.03 * double(inner_ * element_bytes_));
}

Gathering::Run Gathering::run_from(const Frame& frame, int64_t row) const {
  const int64_t slab = row / count_, start = row % count_;
  return {frame.at(table_) + slab * size_ * inner_ * element_bytes_,
          frame.at<int64_t>(indices_) + slab / outer_ * count_ + start, count_ - start,
          slab + 1 == batch_ * outer_};
}

void Gathering::read(const Frame& frame, int64_t first, int64_t count, std::byte* to) const {
  const int64_t row_bytes = inner_ * element_bytes_;
  while (count > 0) {
    const Run run = run_from(frame, first / inner_);
    const int64_t column = first % inner_, columns = std::min(inner_ - column, count);
    const int64_t rows = columns < inner_ ? 1 : std::min(count / inner_, run.rows);
    gather_rows(run.table + column * element_bytes_, size_, row_bytes,
                {run.indices, std::size_t(rows)}, to, columns * element_bytes_);
    first += rows * columns;
    count -= rows * columns;
    to += rows * columns * element_bytes_;
  }
}

Kernel compile(const Gather&, const Site& site) {
  const auto bytes = int64_t(size_of(site.result().dtype));
  return {[bytes, gathering = Gathering(site, site.operand(0), site.operand(1)),
           target = site.result_address()](const Frame& frame) {
    gathering.check(frame);
    const int64_t inner = gathering.inner();
    parallel_for(threads_for(gathering.nanoseconds(), frame.threads), gathering.rows(),
                 [&](int64_t first, int64_t last, int) {
                   gathering.read(frame, first * inner, (last - first) * inner,
                                  frame.at(target) + first * inner * bytes);
                 });
  }};
}

}  // namespace weft::cpu
