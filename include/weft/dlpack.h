#pragma once

// Shares tensors with PyTorch, CuPy, JAX and others, on the host or a CUDA GPU, without a copy.

#include "weft/tensor.h"

// From <dlpack/dlpack.h>.
struct DLManagedTensor;

#pragma GCC visibility push(default)
namespace weft {

// Takes `managed` over, even if it throws. The elements must be dense and row-major, and the work
// that writes them must have finished. As with Tensor::wrap, a session only reads them.
//
// A tensor on a GPU can be fed as it is. `data` and `bytes` give a copy on the host, which is made
// at the first call, and `clone` a fresh one.
Tensor from_dlpack(DLManagedTensor* managed);

// The caller owes one call of the result's `deleter`. A result stays on its GPU if the step ran
// with RunOptions::keep_on_device, and the work that writes it has finished.
DLManagedTensor* to_dlpack(const Tensor& tensor);

}  // namespace weft
#pragma GCC visibility pop
