#pragma once

// Layers that ask for one name are numbered as they are first called, and within an expression C++
// leaves that order to the compiler. So saved weights note where each such layer sat.

#include <set>
#include <string>

#include "weft/signature.h"

namespace weft {

// Adds that note under `note_key`, if any of the graph's variables could be taken for another.
void note_namesakes(const Graph& graph, NamedTensors& weights);

// Throws if two of the variables in `restored` have changed names since `note` was made.
void require_unswapped(const Graph& graph, const Tensor& note,
                       const std::set<std::string>& restored);

}  // namespace weft
