#pragma once

#include <vector>

#include "graph/ir/node.h"
#include "weft/value.h"

namespace weft {

// The values of a forward pass that a backward pass needs, and cannot cheaply compute again.
struct Residuals {
  struct Saved {
    Output value;
    bool may_be_dead = false;
  };
  // A read of a variable that gives the same in every iteration of a loop.
  struct Read {
    Output value;
    int parameter = 0;
  };

  std::vector<Saved> saved;
  std::vector<Read> reads;
};

// The first `forward_count` nodes of `function` are the forward pass, and the others compute
// `gradients`. Of those, the ones that ask for a shape that is known become constants.
// `is_invariant` is as in SplitRequest.
Residuals find_residuals(Function& function, int forward_count,
                         const std::vector<bool>& is_invariant, const Values& gradients);

}  // namespace weft
