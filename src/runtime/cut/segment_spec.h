#pragma once

#include "graph/ir/node.h"

namespace weft {

// A run of lowerable nodes on one device.
struct SegmentSpec {
  struct Input {
    Output value;
    // Whether the value decides a shape, so that each one compiles anew.
    bool is_key = false;
  };

  // In an order in which they can run. A loop is followed by the nodes that it holds.
  std::vector<const Node*> nodes;
  // What the nodes take from outside: on each run, or once and for all.
  std::vector<Input> inputs;
  std::vector<std::pair<Output, Tensor>> constants;
  std::vector<Output> outputs;
  // Whether it has loops or lists, and so may have no program for some inputs.
  bool has_loops = false;
  // The handles of weights that a branch of the same step may change. Nothing is hoisted from them.
  std::vector<Output> unsteady;
};

}  // namespace weft
