#include "devices/cpu/simd/instruction_set.h"

#include <absl/strings/ascii.h>
#include <hwy/targets.h>

#include <algorithm>
#include <cstdlib>

#include "core/text.h"

#if HWY_ARCH_X86
#include <cpuid.h>
#elif HWY_ARCH_ARM_A64
#include <asm/hwcap.h>
#include <sys/auxv.h>
#endif

namespace weft::cpu {
namespace {

struct Limit {
  std::string_view name;
  // The better a target, the lower its bit.
  std::int64_t best_target;
  bool allows_extensions;
};

const Limit& chosen_limit() {
  static constexpr Limit limits[] = {{"", 1, true},
                                     {"avx512", HWY_AVX3, false},
                                     {"avx_vnni", HWY_AVX2, true},
                                     {"avx2", HWY_AVX2, false},
                                     {"portable", HWY_STATIC_TARGET, false}};
  static const Limit& chosen = []() -> const Limit& {
    const char* const given = std::getenv("WEFT_CPU");
    const std::string name = absl::AsciiStrToLower(given ? given : "");
    const Limit* const found = std::ranges::find(limits, name, &Limit::name);
    require(found != std::end(limits), "WEFT_CPU must be avx512, avx_vnni, avx2 or portable, got ",
            quote(name));
    if (!name.empty()) hwy::DisableTargets(found->best_target - 1);
    return *found;
  }();
  return chosen;
}

bool is_present(Extension extension) {
  switch (extension) {
#if HWY_ARCH_X86
    case Extension::avx512_vnni: return __builtin_cpu_supports("avx512vnni");
    case Extension::avx512_bf16: return __builtin_cpu_supports("avx512bf16");
    case Extension::avx_vnni: {
      // Asking is slow in a virtual machine.
      static const bool is_there = [] {
        unsigned features = 0, unused = 0;
        return __get_cpuid_count(7, 1, &features, &unused, &unused, &unused) &&
               (features & bit_AVXVNNI) != 0;
      }();
      return is_there;
    }
#elif HWY_ARCH_ARM_A64
    case Extension::dot: return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
    case Extension::i8mm: return (getauxval(AT_HWCAP2) & HWCAP2_I8MM) != 0;
    case Extension::neon_bf16: return (getauxval(AT_HWCAP2) & HWCAP2_BF16) != 0;
#endif
    default: return false;
  }
}

}  // namespace

void limit_instruction_set() { chosen_limit(); }

bool has(Extension extension) { return chosen_limit().allows_extensions && is_present(extension); }

}  // namespace weft::cpu
