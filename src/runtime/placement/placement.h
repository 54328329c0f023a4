#pragma once

#include "graph/ir/node.h"
#include "graph/op/registry.h"
#include "runtime/environment/environment.h"

namespace weft {

// Whether its value reaches every device of the process without a transfer.
inline bool is_everywhere(const Node& node) { return node.is("_Arg") || is_plain_constant(node); }

// Gives each node the name of one of the session's devices. Users of one handle stay together. A
// request that no device meets is relaxed, so that a graph made on another machine still runs.
void place(Function& function, const Environment& environment);

inline constexpr int unplaced = -1;
// The first device that fits what the node asks for, or `unplaced`.
int requested_device(const Node& node, const std::vector<NamedDevice>& devices);

// The device of a placed node.
Device& device_of(const Node& node, const Environment& environment);

// Routes each edge between devices through a _Send and a _Recv that share a key: one pair for each
// value and destination. Parameters and plain constants are everywhere already.
std::shared_ptr<Function> partition(Function&& placed, const Registry& registry);

}  // namespace weft
