#pragma once

#include <cstdint>

namespace weft::cpu {

// Holds the process to the instruction set that $WEFT_CPU names, if it is set. Throws if it is not
// one of those in docs/architecture.md.
void limit_instruction_set();

// The instructions for narrow products, of which Highway knows nothing.
enum class Extension : std::uint8_t { avx512_vnni, avx_vnni, avx512_bf16, dot, i8mm, neon_bf16 };

// Whether the processor has it, and $WEFT_CPU allows it.
bool has(Extension extension);

}  // namespace weft::cpu
