#include <cstring>

#include "devices/cpu/kernel.h"
#include "program/ir/refusals.h"

namespace weft::cpu {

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
