// The primitives that read indices or conditions, and may refuse them.

#include <algorithm>
#include <cstring>

#include "devices/cpu/kernel.h"
#include "devices/cpu/map/tiles.h"
#include "devices/cpu/strided.h"
#include "program/ir/refusals.h"

namespace weft::cpu {
namespace {

void check_indices(const int64_t* indices, int64_t count, int64_t size, Negative negative) {
  // A sign bit tells, with no branch for each.
  const int64_t below = negative == Negative::fails ? -1 : 0;
  int64_t signs = 0;
#pragma omp simd reduction(| : signs)
  for (int64_t i = 0; i < count; ++i)
    signs |= (indices[i] & below) | (~indices[i] & (size - 1 - indices[i]));
  for (int64_t i = 0; signs < 0 && i < count; ++i) {
    if (indices[i] >= size || (indices[i] < 0 && negative == Negative::fails))
      throw index_out_of_range(indices[i], size);
  }
}

void gather_rows(const std::byte* from, const int64_t* indices, int64_t count, int64_t row_bytes,
                 std::byte* to) {
  visit_run(row_bytes, [&](auto copy) {
    for (int64_t i = 0; i < count; ++i) copy(to + i * row_bytes, from + indices[i] * row_bytes);
  });
}

}  // namespace

Kernel compile(const Gather&, const Site& site) {
  const Axes& dims = site.operand(0).dims;
  const int64_t batch = dims[0], outer = dims[1], size = dims[2], count = site.operand(1).dims[1];
  const int64_t row_bytes = dims[3] * int64_t(size_of(site.result().dtype));
  const int64_t rows = batch * outer * count;
  const Address source = site.operand_address(0), where = site.operand_address(1),
                target = site.result_address();
  return {[=](const Frame& frame) {
    const int64_t* indices = frame.at<int64_t>(where);
    check_indices(indices, batch * count, size, Negative::fails);
    const int threads = threads_for(double(rows) * (1 + 0.03 * double(row_bytes)), frame.threads);
    parallel_for(threads, rows, [&](int64_t first, int64_t last, int) {
      while (first < last) {
        const int64_t slab = first / count, start = first % count;
        const int64_t length = std::min(count - start, last - first);
        gather_rows(frame.at(source) + slab * size * row_bytes,
                    indices + slab / outer * count + start, length, row_bytes,
                    frame.at(target) + first * row_bytes);
        first += length;
      }
    });
  }};
}

Kernel compile(const Scatter& scatter, const Site& site) {
  const int64_t size = site.result().dims[0], inner = site.result().dims[1],
                count = site.operand(1).count();
  const int64_t row_bytes = inner * int64_t(size_of(site.result().dtype));
  const auto combine = exact_loops(scatter.combine, site.result().dtype).scatter;
  const Address base = site.operand_address(0), where = site.operand_address(1);
  const Address updates = site.operand_address(2), target = site.result_address();
  return {[=](const Frame& frame) {
    const int64_t* indices = frame.at<int64_t>(where);
    check_indices(indices, count, size, scatter.negative);
    std::byte* const result = frame.at(target);
    if (result != frame.at(base)) std::memcpy(result, frame.at(base), size * row_bytes);
    combine(result, indices, frame.at(updates), count, inner);
  }};
}

Kernel compile(const Check& check, const Site& site) {
  const int64_t count = site.operand(0).count();
  const Address conditions = site.operand_address(0);
  const int witness_number = static_cast<int>(site.instruction.operands.size()) - 1;
  const Address witness = site.operand_address(witness_number);
  const DType dtype = site.operand(witness_number).dtype;
  return {[=](const Frame& frame) {
    const void* found = std::memchr(frame.at(conditions), 0, count);
    if (!found) return;
    const auto position = static_cast<const std::byte*>(found) - frame.at(conditions);
    throw failed_check(check, dtype, frame.at(witness) + position * size_of(dtype));
  }};
}

}  // namespace weft::cpu
