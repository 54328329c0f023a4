#pragma once

#include "graph/ir/node.h"
#include "runtime/environment/environment.h"

namespace weft {

// What a node would have one device do.
struct DeviceWork {
  // Whether it has a lowering, all of which the device has kernels for.
  bool is_supported = false;
  double flops = 0, bytes = 0, launches = 0;
  // For the instructions whose time the device gave itself.
  double nanoseconds = 0;
};

struct NodeWork {
  // For each of the session's devices.
  std::vector<DeviceWork> on;
  std::vector<double> output_bytes;
};

// By node id, from lowering the function for parameters of these shapes. It guesses the sizes that
// it is not given or that depend on data, and the lengths of loops.
std::vector<NodeWork> estimate_work(const Function& function, std::span<const Shape> parameters,
                                    const Environment& environment);

// By node, the bytes that wait for later nodes at the point of the step where those are the most.
// That point's own node's inputs and outputs are not among them.
std::vector<double> stored_bytes(const Function& function, const std::vector<NodeWork>& work);

}  // namespace weft
