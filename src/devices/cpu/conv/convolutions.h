#pragma once

#include "devices/cpu/rewriter.h"

namespace weft::cpu {

// Adds the operations that compute a Conv. False, having added none, if plain loops are to do it.
bool add_convolution(Rewriter& rewriter, const Instruction& instruction, bool allows_winograd);

}  // namespace weft::cpu
