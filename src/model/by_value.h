#pragma once

#include <absl/functional/function_ref.h>

#include "graph/ir/node.h"
#include "graph/op/registry.h"

namespace weft {

inline bool is_handle(const Output& output) { return output.type().dtype == DType::resource; }

// Makes a node that reads a variable take a tensor in its place: input number `input`, which was
// the handle, has been set to that. The functions of a branch or a loop are replaced by copies that
// do the same. It throws if the variable is used in any other way.
void take_by_value(Node& node, int input, const Registry& registry);
// For a node that runs no function.
bool can_take_by_value(const Node& node);

// Replaces the functions of a call, a branch or a loop by ones that fit its new inputs.
using FunctionChange = absl::FunctionRef<FunctionRef(const Function&)>;
void change_functions(Node& node, FunctionChange changed);

}  // namespace weft
