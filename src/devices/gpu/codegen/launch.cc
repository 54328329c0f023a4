#include "devices/gpu/codegen/launch.h"

#include <absl/strings/str_replace.h>

#include "core/dtypes.h"
#include "devices/gpu/codegen/generators.h"

namespace weft::gpu {
namespace {

void generate(const Native& native, Site&) {
  fail(Code::internal, "the GPU cannot run another device's ", native.operation->name);
}

std::string element_text(DType dtype, const void* element) {
  double real = 0;
  int64_t integer = 0;
  converter(dtype, f64)(element, &real, 1);
  converter(dtype, i64)(element, &integer, 1);
  return is_float(dtype) ? cat(real) : dtype == u64 ? cat(std::uint64_t(integer)) : cat(integer);
}

}  // namespace

Launches plan_launches(const Program& program, std::size_t instruction) {
  Site site(program, instruction);
  std::visit([&](const auto& primitive) { generate(primitive, site); }, site.instruction.primitive);
  return std::move(site.planned);
}

Error fault_error(const Instruction& instruction, const Fault& fault) {
  if (const auto* check = std::get_if<Check>(&instruction.primitive)) {
    const std::string witness = element_text(instruction.operands.back().dtype, &fault.witness);
    return {Code::invalid_argument, absl::StrReplaceAll(check->message, {{"{}", witness}})};
  }
  const bool is_gather = std::holds_alternative<Gather>(instruction.primitive);
  return {Code::invalid_argument, cat("the index ", int64_t(fault.witness), " is not in [0, ",
                                      instruction.operands[0].dims[is_gather ? 2 : 0], ')')};
}

}  // namespace weft::gpu
