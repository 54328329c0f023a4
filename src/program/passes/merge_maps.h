#pragma once

#include <optional>

#include "program/ir/program.h"

namespace weft {

// One map that gives the results of both, if `consumer` reads those of `producer` only in ways that
// a pass over the table can serve: cell by cell, or row by row.
std::optional<Instruction> merge_maps(const Instruction& producer, const Instruction& consumer);

}  // namespace weft
