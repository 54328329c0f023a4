#pragma once

// What converters are written in, beside the public ops. Each keeps what is known of shapes.

#include <limits>

#include "graph/build/backward.h"
#include "import/onnx/sizes.h"
#include "weft/ops/array.h"
#include "weft/ops/math.h"

namespace weft::onnx {

inline constexpr double infinity = std::numeric_limits<double>::infinity();

// It shares the tensor.
Value constant(Graph graph, const Tensor& value);
// A scalar of the dtype of `x`.
Value like(const Value& x, double value);
// The scalar that no element of that dtype is below.
Value lowest_like(const Value& x);
Value filled(const Sizes& shape, const Value& scalar);
// The i64s from 0 up to but not including `count`.
Value iota(Graph graph, const Size& count);
Value shape_vector(const Value& x);

// Adds no node if `x` has that dtype.
Value as(const Value& x, DType dtype);
// f16 and bf16 as f32.
Value widened(const Value& x);
Value clamped(const Value& x, const Operand& low, const Operand& high);
// An i64 index that may count from the end, as one from the start.
Value from_start(const Value& index, const Size& size);
// `op` is such as "Sum".
Value reduced(const char* op, const Value& x, const Dims& axes, bool keep_dims = false);
// The axes from `first` up to but not including `last`.
Dims axis_range(int first, int last);

// `x`, checked as the graph runs for what is not known of it now.
Value held_to(const Value& x, const Shape& shape);
// The only element.
Value scalar_of(const Value& x);
Value reshaped(const Value& x, const Sizes& shape);
// With the axes from `first` up to but not including `last` as one.
Value merged(const Value& x, int first, int last);
// With one axis as several.
Value unmerged(const Value& x, int64_t axis, const Sizes& parts);
// With `count` more axes of size one after its own.
Value with_trailing(const Value& x, int count);
Value stretched(const Value& x, const Sizes& shape);

Value permuted(const Value& x, const Dims& order);
Value moved(const Value& x, int64_t from, int64_t to);
inline Value channels_last(const Value& x) { return moved(x, 1, -1); }
inline Value channels_first(const Value& x) { return moved(x, -1, 1); }
Value reversed(const Value& x, int64_t axis);

// As in Python, along one axis.
Value sliced(const Value& x, int64_t axis, const Size& begin, const Size& end,
             const Size& step = 1);
Value element(const Value& x, int64_t axis, const Size& index);
// One entry for each axis. A known one that is negative cuts elements off.
Value padded(const Value& x, const Sizes& before, const Sizes& after, const Value& fill);
Value padded(const Value& x, int64_t axis, const Size& before, const Size& after,
             const Value& fill);
// x[..., indices[..., j]], where the leading axes of the two are alike.
Value take_along_last(const Value& x, const Value& indices);

}  // namespace weft::onnx
