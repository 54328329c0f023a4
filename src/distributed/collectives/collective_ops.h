#pragma once

#include "distributed/collectives/membership.h"

namespace weft {

// Adds a node. The ops are defined only in the graphs that use a group, and keep it alive.
Value add_collective(const std::shared_ptr<Membership>& membership, Collective::Kind kind,
                     const Value& x, int root, Location where);

}  // namespace weft
