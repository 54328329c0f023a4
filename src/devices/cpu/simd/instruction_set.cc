#include "devices/cpu/simd/instruction_set.h"

#include <absl/strings/ascii.h>
#include <hwy/targets.h>

#include <cstdlib>

#include "core/text.h"

namespace weft::cpu {

void limit_instruction_set() {
  [[maybe_unused]] static const bool is_done = [] {
    const char* const given = std::getenv("WEFT_CPU");
    const std::string name = absl::AsciiStrToLower(given ? given : "");
    if (name.empty()) return true;
    require(name == "avx2" || name == "portable", "WEFT_CPU must be avx2 or portable, got ",
            quote(given));
    // The better a target, the lower its bit.
    hwy::DisableTargets((name == "avx2" ? HWY_AVX2 : HWY_STATIC_TARGET) - 1);
    return true;
  }();
}

}  // namespace weft::cpu
