#pragma once

// Turns a function of one example into one of a batch.

#include <functional>

#include "weft/graph.h"

#pragma GCC visibility push(default)
namespace weft {

struct VmapOptions {
  // For each input, the axis along which its examples lie. The first, when not given.
  Dims axes;
  // Where the results have theirs.
  int result_axis = 0;
};

// The results of `function` for each example of `xs`, stacked. It runs once, now, on Values shaped
// like one example. What it uses from outside, variables too, is shared by all examples; a gradient
// that it takes by those is the example's own. Its random ops draw anew for each example.
Values vmap(const std::function<Values(const Values&)>& function, const Values& xs,
            const VmapOptions& options = {}, Location where = here());
Value vmap(const std::function<Value(const Value&)>& function, const Value& x,
           const VmapOptions& options = {}, Location where = here());

}  // namespace weft
#pragma GCC visibility pop
