#pragma once

// When tensors move to and from devices that have their own memory. Whatever is not moved here is
// still right: a launch uploads its host inputs, and the host's first look downloads.

#include <functional>

#include "runtime/compile/segment.h"
#include "runtime/environment/environment.h"

namespace weft {

// Moves the variables that are in host memory, for good. The caller holds none of their locks.
void move_variables(const VariableBinding& binding, DeviceMemory& memory);

// Starts copying the large tensors, so that all their users share one copy. Null does nothing.
void move_large_tensors(std::span<Tensor> tensors, DeviceMemory* memory);

// Runs a step on its feeds, and gives results that are the caller's own. Even if it throws, the
// devices have finished by then, so the caller's memory is free again.
Tensors run_to_completion(const std::function<Tensors(Tensors feeds)>& step, Tensors feeds,
                          const Environment& environment, bool keep_on_device);

}  // namespace weft
