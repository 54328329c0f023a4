#pragma once

#include <string_view>
#include <vector>

#include "fuzz/targets.h"

namespace weft::fuzz {

// Valid inputs for a target, written by weft itself. Those of graphs come from the ops' test rows.
std::vector<Parts> seeds_of(std::string_view target);

}  // namespace weft::fuzz
