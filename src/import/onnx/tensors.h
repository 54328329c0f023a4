#pragma once

// The elements of ONNX's tensor messages.

#include "import/onnx/element_types.h"

namespace weft::onnx {

// The most memory that a sparse tensor may take once it is dense.
inline constexpr std::int64_t max_sparse_bytes = std::int64_t{1} << 30;

Shape shape_of(const wire::Tensor& tensor);
// How many bytes its elements take in a file.
std::int64_t stored_bytes(const wire::Tensor& tensor);

// They throw, before they allocate, unless the message has all the elements.
Tensor to_tensor(const wire::Tensor& tensor);
Tensor to_tensor(const wire::SparseTensor& tensor);

// Leaves the name, the type and the shape.
void clear_elements(wire::Tensor& tensor);

}  // namespace weft::onnx
