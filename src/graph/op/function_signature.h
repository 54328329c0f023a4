#pragma once

// How the functions of a call, branch or loop line up with its inputs and outputs.

#include <vector>

#include "graph/ir/node.h"

namespace weft {

// Whether the node is a call, a branch or a loop.
bool runs_functions(const Node& node);

// How many of its inputs pick a function. The others are the arguments.
int selector_count(const Node& node);

// The functions whose results may become its outputs: for an If, "then" and "else" in that order.
std::vector<FunctionRef> producing_functions(const Node& node);

// Throws unless its functions take its arguments and give its outputs, in number and in dtype.
void check_function_signatures(const Node& node);

// The output that `output` is a copy of, through Identity nodes.
Output through_identities(Output output);

// The position of the parameter that result number `result` is a copy of, or -1.
int forwarded_parameter(const Function& function, int result);

}  // namespace weft
