#pragma once

#include "graph/ir/node.h"
#include "runtime/environment/environment.h"

namespace weft {

// Completes the nodes' device requests, before `place` meets them. What a GPU can compute asks for
// one. Host ops, strings, and the few integers that decide a shape, a branch or a loop ask for the
// CPU. `is_body` is for the function of a branch or loop, which is first given `parameters`.
void request_gpus(Function& function, const Environment& environment,
                  std::span<const Shape> parameters, bool is_body);

}  // namespace weft
