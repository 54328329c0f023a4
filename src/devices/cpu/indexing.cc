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
  for (int64_t i = 0; i < count; ++i) {
    if (indices[i] >= size || (indices[i] < 0 && negative == Negative::fails))
      throw index_out_of_range(indices[i], size);
  }
}

void gather_rows(const std::byte* from, const int64_t* indices, int64_t count, int64_t row_bytes,
                 std::byte* to) {
  if (row_bytes > 8 || (row_bytes & (row_bytes - 1)) != 0) {
    for (int64_t i = 0; i < count; ++i)
      std::memcpy(to + i * row_bytes, from + indices[i] * row_bytes, row_bytes);
    return;
  }
  visit_size(row_bytes, [&]<class T>(T) {
    for (int64_t i = 0; i < count; ++i)
      std::memcpy(to + i * sizeof(T), from + indices[i] * sizeof(T), sizeof(T));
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
  TileLoop combine =
      inner % tile_group == 0 ? vector_loop(scatter.combine, site.result().dtype) : nullptr;
  if (!combine) combine = scalar_loop(scatter.combine, site.result().dtype);
  const Address base = site.operand_address(0), where = site.operand_address(1);
  const Address updates = site.operand_address(2), target = site.result_address();
  return {[=](const Frame& frame) {
    const int64_t* indices = frame.at<int64_t>(where);
    check_indices(indices, count, size, scatter.negative);
    std::byte* const result = frame.at(target);
    if (result != frame.at(base)) std::memcpy(result, frame.at(base), size * row_bytes);
    for (int64_t i = 0; i < count; ++i) {
      if (indices[i] < 0) continue;
      std::byte* const row = result + indices[i] * row_bytes;
      combine({{row, frame.at(updates) + i * row_bytes}, row, inner});
    }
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
