#pragma once

// Moves the nodes of a call into the graph's main function, so that a step can be cut at them.

#include "transforms/passes.h"

namespace weft {

// A copy of the call's function, with the calls in it inlined, and its nodes named as a step's are.
// To wait for an inner call is there to wait only for its effects, so that a value that is fed
// leaves the layers before it unneeded.
std::shared_ptr<Function> inside_of(const Node& call, const Registry& registry);

// Adds the nodes of `inside_of(call)` to the call's graph, and has all that used the call use them.
void open_call(Node& call, const Function& inside);

}  // namespace weft
