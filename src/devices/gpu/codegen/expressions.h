#pragma once

// What each Fn is in CUDA.

#include <array>
#include <string>

#include "program/ir/primitives.h"

namespace weft::gpu {

// `fn` of the variables `arguments`, of which the last has the dtype `from`, as a `to`.
std::string expression(Fn fn, DType from, DType to, const std::array<std::string, 3>& arguments);
// The same for one of a map's steps, where step 3 is the variable `v3`.
std::string expression_of(const std::vector<Map::Step>& steps, const Map::Step& applied);

// The prelude's function for one that reductions and scans combine with.
std::string combiner(Fn combine, DType dtype);

}  // namespace weft::gpu
