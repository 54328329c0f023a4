// Scatters and checks, which may refuse their indices or conditions.

#include <cstring>

#include "devices/cpu/gathering.h"
#include "devices/cpu/map/tiles.h"
#include "program/ir/refusals.h"

namespace weft::cpu {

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
