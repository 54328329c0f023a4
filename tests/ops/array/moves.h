#pragma once

// For the rows of ops that move elements without looking at them.

#include "core/tensors.h"
#include "graph/ir/attr.h"
#include "ops/op_case.h"

namespace weft::testing {

// One dtype of each element size, and strings; and those with complex numbers.
inline const std::vector<DType> real_and_text = {f32, f64, f16, u8, DType::string};
inline const std::vector<DType> movable = {f32, f64, f16, u8, c64, c128, DType::string};

// 1, 2, 3, ... in row-major order.
inline Tensor counting(const Shape& shape) {
  return tabulate(shape, [next = 0](const Dims&) mutable { return ++next; });
}

inline Tensor longs(const Dims& elements) { return Tensor::of(elements); }
inline Tensor longs(const Dims& elements, const Shape& shape) {
  return Tensor::of(elements, shape);
}

// The tensor whose element at each index is the one of `x` at the index that `move` makes of it.
inline Tensor moved(const Tensor& x, const Shape& shape, const std::function<void(Dims&)>& move) {
  return tabulate(shape, [&](Dims index) {
    move(index);
    return at(x, index);
  });
}

// An axis of `x` that may count from the end.
inline std::int64_t axis_in(const Tensor& x, std::int64_t axis) {
  return axis < 0 ? axis + x.shape().rank() : axis;
}

inline std::int64_t integer_attr(const Attrs& attrs, std::string_view name) {
  const Attr* attr = find_attr(attrs, name);
  return attr ? attr_as<std::int64_t>(*attr) : 0;
}

inline Tensors unchanged(const Tensors& inputs, const Attrs&) { return {inputs[0]}; }

// The rows of several ops that mean the same.
inline void add_alike(std::vector<OpCase>& rows, std::initializer_list<const char*> ops,
                      OpCase row) {
  for (const char* op : ops) {
    row.op = op;
    rows.push_back(row);
  }
}

}  // namespace weft::testing
