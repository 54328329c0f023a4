#pragma once

#include "runtime/cut/block_maker.h"

namespace weft {

// `stacks` has the slots of the dense tensors that earlier scans read or made, and gains its own.
Blocks::Stage cut_scan(const ScanLoop& loop, BlockMaker& maker,
                       absl::flat_hash_map<Output, int>& stacks);

}  // namespace weft
