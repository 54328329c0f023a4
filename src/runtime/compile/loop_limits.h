#pragma once

// Questions about a program whose loops have been unrolled. `nodes` are its instructions' origins.

#include <span>

#include "graph/ir/node.h"
#include "program/ir/program.h"

namespace weft {

// A program cannot be stopped halfway through its updates, as a loop can.
bool loops_are_brief(const Program& program, std::span<const Node* const> nodes);

// Where a loop's state depends on no feed, hoisting would keep the values of all its iterations, or
// compute each from the start.
bool loops_suit_hoisting(const Program& program, std::span<const Node* const> nodes);

}  // namespace weft
