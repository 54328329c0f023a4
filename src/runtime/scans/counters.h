#pragma once

// The variables of a loop that count its iterations.

#include "runtime/scans/known_lists.h"

namespace weft {

bool is_integer_constant(Output value, std::int64_t wanted);

// The loop variable that a value within `function` is, or -1.
int variable_of(const Function& function, Output value);

// 1 or -1 for a variable that counts up or down, and otherwise 0.
int step_of(const Function& body, int variable);

// Empty unless all that the loop's condition does is to compare counters with limits.
std::vector<ScanLoop::Bound> find_bounds(const Node& loop, const KnownLists& lists);

}  // namespace weft
