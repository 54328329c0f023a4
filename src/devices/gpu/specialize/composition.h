#pragma once

#include <optional>

#include "program/ir/program.h"

namespace weft::gpu {

// One Contraction that does the work of two instructions: a Contraction with one dense result, and
// a flat map that reads all of that in order, or its columns in a few equal slices.
std::optional<Instruction> compose(const Instruction& contraction, const Instruction& map);

}  // namespace weft::gpu
