#pragma once

#include "program/ir/program.h"

namespace weft {

// Widens or dequantises a narrow value again for each run of maps that reads it, so that only the
// narrow one is kept between them. It comes before fusion, which makes the repeats cost no memory.
void repeat_widenings(Program& program);

}  // namespace weft
