#pragma once

#include <vector>

#include "graph/ir/node.h"
#include "runtime/environment/environment.h"

namespace weft {

// How one node of a step will run.
struct Assignment {
  static constexpr int none = -1;

  // The value of a constant, or of a resource's handle.
  Tensor known;
  // A known value that waits for nothing needs no running at all.
  bool is_free = false;
  // Whether its outputs follow from shapes and constants alone, and so are known at compile time.
  bool is_static = false;
  // Whether it is a loop that its segment unrolls, or works on the lists of one.
  bool is_symbolic = false;
  // Whether a shape depends on its outputs' values.
  bool decides_shape = false;
  int segment = none;
};

// Cuts a placed function into segments, which have no cycle among them. It is indexed by node id.
// Loops may join segments only if no list then has to cross the border of one.
std::vector<Assignment> cluster(const Function& function, Environment& environment,
                                bool may_unroll);

// Whether a lowerable node needs the value of its input as it is compiled.
std::vector<bool> inputs_that_decide_shapes(const Node& node,
                                            const std::vector<Assignment>& assignments);

}  // namespace weft
