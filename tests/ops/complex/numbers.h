#pragma once

// In a row, a c128 tensor stands for the complex numbers whose parts have the dtype under test.

#include <complex>

#include "graph/ir/attr.h"
#include "ops/driver/real_view.h"
#include "ops/op_case.h"

namespace weft::testing {

using Complex = std::complex<double>;

inline const std::vector<DType> part_types = {f32, f64};

inline Tensor tabulate_complex(const Shape& shape,
                               const std::function<Complex(const Dims& index)>& function) {
  Tensor result(c128, shape);
  Complex* next = result.data<Complex>().data();
  for_each_index(shape, [&](const Dims& index) { *next++ = function(index); });
  return result;
}

// Of a real tensor too. The index may be one into a shape that the tensor broadcasts to.
inline Complex complex_at(const Tensor& tensor, const Dims& index) {
  Dims own(index.end() - tensor.shape().rank(), index.end());
  for (int axis = 0; axis < tensor.shape().rank(); ++axis) own[axis] %= tensor.shape()[axis];
  if (!is_complex(tensor.dtype())) return at(tensor, own);
  const Tensor parts = real_view(tensor);
  return {at(parts, joined({own, {0}})), at(parts, joined({own, {1}}))};
}

// Both parts are from -`bound` to `bound`.
inline Tensor scattered(const Shape& shape, double bound = 2) {
  const Tensor result(c128, shape), parts = uniform(real_view(result).shape(), -bound, bound);
  std::ranges::copy(parts.bytes(), result.bytes().begin());
  return result;
}

inline Tensor numbers(const std::vector<Complex>& elements) { return Tensor::of(elements); }

inline bool flag(const Attrs& attrs, std::string_view name) {
  const Attr* attr = find_attr(attrs, name);
  return attr && attr_as<bool>(*attr);
}

// The samples in f32 as they are, and in f64 with the attributes that say so.
inline std::vector<Sample> in_both_widths(const std::vector<Sample>& samples, const Attrs& wide) {
  std::vector<Sample> both;
  for (Sample sample : samples) {
    sample.dtypes = {f32};
    both.push_back(sample);
    sample.dtypes = {f64};
    sample.attrs.insert(sample.attrs.end(), wide.begin(), wide.end());
    both.push_back(sample);
  }
  return both;
}

}  // namespace weft::testing
