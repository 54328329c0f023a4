#pragma once

// What tensor lists and TensorArrays both do with their elements.

#include "core/dims.h"
#include "ops/control/containers.h"

namespace weft {

// Throws unless `element` has the list's dtype and fits its element shape.
void require_fit(const ListValue& list, const Tensor& element);
void require_index(int64_t index, int64_t size);

// Row `index` of a tensor, which shares its elements.
Tensor row_of(const Tensor& tensor, int64_t index);
// Consecutive runs of rows, which share them too.
Tensors split_rows(const Tensor& tensor, const Dims& lengths);

// In the next four, elements that are not set count as zeros. `shape` is what the caller knows of
// the elements' shape, beyond what the list does.
Tensor element_or_zeros(const ListValue& list, int64_t index, const Shape& shape);
Shape shape_of_elements(const ListValue& list, const Shape& shape);
Tensor stack_elements(const ListValue& list, const Shape& shape);
// Along the first axis. It gives the result, and the length of each element as i64.
// `lengths` is empty, or says how long the elements that are not set are.
Tensors concat_elements(const ListValue& list, const Shape& shape, const Dims& lengths);

// A shape with one more axis in front, or without its first.
Shape with_first_axis(int64_t size, const Shape& shape);
Shape without_first_axis(const Shape& shape);

}  // namespace weft
