#include "devices/gpu/codegen/launch.h"

#include "core/text.h"
#include "devices/gpu/codegen/generators.h"
#include "program/refusals.h"

namespace weft::gpu {
namespace {

void generate(const Native& native, Site&) {
  fail(Code::internal, "the GPU cannot run another device's ", native.operation->name);
}

}  // namespace

Launches plan_launches(const Program& program, std::size_t instruction) {
  Site site(program, instruction);
  std::visit([&](const auto& primitive) { generate(primitive, site); }, site.instruction.primitive);
  return std::move(site.planned);
}

Error fault_error(const Instruction& instruction, const Fault& fault) {
  if (const auto* check = std::get_if<Check>(&instruction.primitive))
    return failed_check(*check, instruction.operands.back().dtype, &fault.witness);
  if (const auto* product = std::get_if<SparseMatmul>(&instruction.primitive))
    return malformed_row(*product, int64_t(fault.witness), instruction.operands[0].count());
  const bool is_gather = std::holds_alternative<Gather>(instruction.primitive);
  return index_out_of_range(int64_t(fault.witness),
                            instruction.operands[0].dims[is_gather ? 2 : 0]);
}

}  // namespace weft::gpu
