#pragma once

// What gradients compute with sizes that may be unknown until the graph runs.

#include "graph/build/backward.h"
#include "weft/ops/array.h"

namespace weft {

// The sizes of `x` as `dtype`.
Value shape_as(const Value& x, DType dtype);
// The number of axes, and of elements, as i32.
Value rank_of(const Value& x);
Value count_of(const Value& x);

// The row-major position of each element of `x`, as i32, in its shape.
Value positions_of(const Value& x);

// A scalar constant of the dtype of `x`.
Value scalar_like(const Value& x, int value);

// Indices as `dtype`; or as i32 if they are narrower, since few ops take those.
Value indices_as(const Value& indices, DType dtype);
Value wide_indices(const Value& indices);

// Element `index` of a vector, which counts from the end if negative.
Value element_at(const Value& vector, const Value& index);
// Column `index` of a matrix.
Value column(const Value& matrix, int index);

// Concatenates one part or more, along an axis that is a Value.
Value concat_along(const Values& parts, const Value& axis);

// The gradient of each output.
Values all_output_gradients(const Backward& op);

// The gradient of `x` from that of its rows at `positions`. Negative positions are left out.
Value sum_into_rows(const Value& dy, const Value& positions, const Value& x);

// The gradient of `params` from that of GatherV2(params, indices, axis).
Value gather_gradient(const Value& dy, const Value& params, const Value& indices, const Value& axis,
                      int64_t batch_dims);

}  // namespace weft
