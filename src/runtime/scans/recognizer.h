#pragma once

#include "runtime/scans/known_lists.h"

namespace weft {

// For a loop that can be unrolled, whose outputs have these `users`. `lists` gains those that it
// gives.
std::optional<ScanLoop> as_scan(const Node& loop, const Users& users, KnownLists& lists);

}  // namespace weft
