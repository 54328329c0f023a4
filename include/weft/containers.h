#pragma once

// Lists and optionals outside a graph, to feed to a step or from its results. ONNX's sequences are
// lists. Each is a scalar Tensor of dtype `variant` that never changes, so these functions copy.

#include "weft/tensor.h"

#pragma GCC visibility push(default)
namespace weft {

// The elements must be of `dtype`, and may differ in shape.
Tensor list_tensor(DType dtype, const Tensors& elements);
Tensors list_elements(const Tensor& list);

// An optional that holds a tensor or a list. In both functions, `Tensor()` stands for nothing.
Tensor optional_tensor(const Tensor& value = {});
Tensor optional_value(const Tensor& optional);

}  // namespace weft
#pragma GCC visibility pop
