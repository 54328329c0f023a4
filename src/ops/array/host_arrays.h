#pragma once

// What host ops do with tensors of any dtype.

#include "core/dims.h"
#include "core/memory_budget.h"
#include "weft/tensor.h"

namespace weft {

// Slices of no elements take no memory, so a tensor's size does not bound that of their indices.
inline void require_room_for_indices(int64_t count) { require_room(multiply_sizes(count, 8)); }

// Integers as a tensor of `dtype`: a vector, unless there is a shape. Throws if one does not fit.
Tensor index_tensor(const Dims& values, DType dtype);
Tensor index_tensor(const Dims& values, DType dtype, const Shape& shape);

// `x` itself, if it has that dtype.
Tensor as_dtype(const Tensor& x, DType dtype);

// `x` with its first `count` axes as one.
Tensor as_rows(const Tensor& x, int count);

// The slices of `x` at `positions` along `axis`. The caller has checked that they are in range.
Tensor take_slices(const Tensor& x, const Dims& positions, int axis = 0, int threads = 1);

// Copies row i of `rows` to row `positions[i]` of `target`, in order. It skips negative positions.
void put_rows(const Tensor& target, const Dims& positions, const Tensor& rows);

// The elements of all the parts, which have one dtype, as one vector.
Tensor flat_concat(const Tensors& parts);

}  // namespace weft
