#pragma once

#include "graph/ir/node.h"
#include "runtime/environment/environment.h"

namespace weft {

// On a node that `request_devices` has weighed: why it is where it is.
inline constexpr char reason_hint[] = "_reason";

// Whether a step's placement can depend on the sizes of its feeds.
bool weighs_costs(const Environment& environment);

// Makes each node ask for the device that is best for it, of those that its own request allows.
// `parameters` are the shapes to expect, as far as they are known.
void request_devices(Function& function, const Environment& environment,
                     std::span<const Shape> parameters, bool is_body);

}  // namespace weft
