#pragma once

// A task's part of a step, to and from a message. Unlike a GraphDef, it keeps the nodes' order and
// types, and its constants travel as the message's tensors, which have no limit of size.

#include <functional>

#include "distributed/wire.h"
#include "graph/ir/node.h"
#include "graph/op/registry.h"

namespace weft {

// Appends the function's bodies, and then the function itself.
void write_subgraphs(const Function& function, proto::RegisterGraph& out, Tensors& tensors);

// Places a function that has been read. Its bodies are placed already.
using Localizer = std::function<FunctionRef(Function&& function, bool is_body)>;

// Throws unless the subgraphs are sound and this registry has their ops.
FunctionRef read_subgraphs(const proto::RegisterGraph& graph, const Tensors& tensors,
                           const Registry& registry, const Localizer& localize);

}  // namespace weft
