#pragma once

// Runs one op in host memory. Errors name the node. The op may take its inputs.

#include <stop_token>

#include "graph/ir/node.h"
#include "graph/op/op_def.h"
#include "runtime/environment/environment.h"

namespace weft {

Tensors run_on_host(const Node& node, std::span<Tensor> inputs, Environment& environment,
                    const std::stop_token& stop);

// For an op that may wait. Unless this throws, `done` is called once, from any thread.
void start_on_host(const Node& node, std::span<Tensor> inputs, Environment& environment,
                   const std::stop_token& stop, Completion done);

// Throws unless the tensors have the number and dtypes that the node declares.
void check_outputs(const Node& node, const Tensors& outputs);

}  // namespace weft
