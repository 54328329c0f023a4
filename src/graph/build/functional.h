#pragma once

// Adds branches and loops whose functions are built by callbacks, which may use outer values.

#include <functional>
#include <vector>

#include "graph/build/builder.h"

namespace weft {

using BuildBranch = std::function<Values()>;
using BuildBody = std::function<Values(const Values& parameters)>;

// An If for Role::branch, whose branches are "then" and "else", or a Case for Role::select.
Values add_branches(Role role, const Value& selector, const std::vector<BuildBranch>& branches,
                    FunctionBuilder::Order order, Location where);

// A While. The caller sees to it that the variables have the types `invariants` in every iteration.
Values add_loop(const Values& initial, const std::vector<TensorType>& invariants,
                const BuildBody& condition, const BuildBody& body, FunctionBuilder::Order order,
                Location where);

// A new function of parameters of these types, the first of which are `function`'s own. It runs a
// copy of `function`, and `adapt` makes its results from the parameters and the copy's results.
FunctionRef adapted_function(
    const Graph& graph, const Function& function, const std::vector<TensorType>& parameter_types,
    const std::function<Values(const Values& parameters, Values results)>& adapt);

Values joined_values(Values first, const Values& second);
Values add_parameters(FunctionBuilder& builder, const std::vector<TensorType>& types);
std::vector<TensorType> types_of(const Values& values);
std::vector<TensorType> types_of(const std::vector<Output>& outputs);

// The attributes that a call, branch or loop takes its outputs from.
std::vector<DType> dtypes_of(const std::vector<TensorType>& types);
Shapes shapes_of(const std::vector<TensorType>& types);

}  // namespace weft
