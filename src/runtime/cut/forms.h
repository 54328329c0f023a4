#pragma once

#include "runtime/cut/blocks.h"

namespace weft {

// Gives each block its `form`.
void find_forms(std::deque<Block>& blocks);

}  // namespace weft
