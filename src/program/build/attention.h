#pragma once

#include "program/ir/attend.h"
#include "program/ir/prim.h"

namespace weft {

// The results of the primitive. Each lies in memory as the operand that it is shaped like does, so
// heads that were split by a view are joined by one. Operands may be empty.
Prims attend(const Attend& attention, Prims operands);

}  // namespace weft
