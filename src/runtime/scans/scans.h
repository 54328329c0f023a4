#pragma once

#include <optional>
#include <span>

#include "runtime/scans/scan_loop.h"

namespace weft {

// One for each loop among a segment's outermost nodes, in order. Nothing unless they stand for all
// its loops and lists.
std::optional<std::vector<ScanLoop>> find_scans(std::span<const Node* const> nodes,
                                                std::span<const Output> results);

}  // namespace weft
