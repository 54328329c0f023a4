#pragma once

namespace weft::cpu {

// Keeps the process's vector code to what WEFT_CPU allows: "avx2", "portable", or if it is unset,
// the best that the CPU has. Only the first call reads it. Throws for any other value.
void limit_instruction_set();

}  // namespace weft::cpu
