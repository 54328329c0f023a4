#pragma once

#include "program/ir/program.h"

namespace weft {

// Rounds a value to bf16 once, as soon as it is computed, and widens or dequantises a narrow one
// again for each run of maps that reads it. Once those steps have fused with their neighbours, only
// the narrow forms are in memory.
void keep_values_narrow(Program& program);

}  // namespace weft
