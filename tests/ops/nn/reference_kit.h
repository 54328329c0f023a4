#pragma once

// What the references of the network and image ops share.

#include <algorithm>
#include <string>

#include "graph/ir/attr.h"
#include "ops/op_case.h"

namespace weft::testing {

// A sample's attribute, or the default that TensorFlow documents for it.
template <class T>
T setting(const Attrs& attrs, std::string_view name, T fallback = {}) {
  const Attr* found = find_attr(attrs, name);
  return found ? attr_as<T>(*found) : fallback;
}

inline Attrs with_settings(Attrs attrs, const Attrs& more) {
  attrs.insert(attrs.end(), more.begin(), more.end());
  return attrs;
}

inline int channel_axis(const Attrs& attrs, int rank) {
  return setting<std::string>(attrs, "data_format").starts_with("NC") ? 1 : rank - 1;
}

inline Dims listed_in(const Tensor& tensor) {
  const Tensor wide = tensor.cast(i64);
  return {wide.data<std::int64_t>().begin(), wide.data<std::int64_t>().end()};
}

inline Dims with_entry(Dims dims, int axis, std::int64_t entry) {
  dims[axis] = entry;
  return dims;
}

inline std::int64_t flat_position(const Shape& shape, const Dims& index) {
  std::int64_t position = 0;
  for (int axis = 0; axis < shape.rank(); ++axis) position = position * shape[axis] + index[axis];
  return position;
}

// An element of an f64 tensor, to write to.
inline double& element(const Tensor& tensor, const Dims& index) {
  return tensor.data<double>()[flat_position(tensor.shape(), index)];
}

// The gradient at `x` of the sum of `function(x)[i] * weights[i]`, by central differences.
inline Tensor numeric_gradient(const std::function<Tensors(const Tensor&)>& function,
                               const Tensor& x, const Tensors& weights, double step = 1e-5) {
  const auto total = [&](const Dims& index, double change) {
    const Tensor moved = x.cast(f64).clone();
    element(moved, index) += change;
    const Tensors outputs = function(moved);
    double sum = 0;
    for (std::size_t i = 0; i < weights.size(); ++i) {
      for_each_index(outputs[i].shape(),
                     [&](const Dims& j) { sum += at(outputs[i], j) * at(weights[i], j); });
    }
    return sum;
  };
  return tabulate(x.shape(), [&](const Dims& index) {
    return (total(index, step) - total(index, -step)) / (2 * step);
  });
}

// A window that slides along every axis, so that it need not know which are spatial.
class SlidingWindow {
 public:
  SlidingWindow(const Dims& input, const Dims& size, const Dims& strides, const Dims& dilations,
                const Attrs& attrs)
      : input_(input), size_(size), strides_(strides), dilations_(dilations) {
    const auto padding = setting<std::string>(attrs, "padding");
    const auto widths = setting(attrs, "explicit_paddings", Dims(2 * input.size()));
    for (std::size_t axis = 0; axis < input.size(); ++axis) {
      const std::int64_t span = (size[axis] - 1) * dilations[axis] + 1, stride = strides[axis];
      std::int64_t total = widths[2 * axis] + widths[2 * axis + 1];
      if (padding == "SAME") {
        const std::int64_t positions = (input[axis] + stride - 1) / stride;
        total = std::max<std::int64_t>((positions - 1) * stride + span - input[axis], 0);
      }
      before_.push_back(padding == "SAME" ? total / 2 : widths[2 * axis]);
      output.push_back((input[axis] + total - span + stride) / stride);
    }
  }

  // Visits, in row-major order, the elements of the window at `position` that are not padding.
  void for_each_tap(const Dims& position,
                    const std::function<void(const Dims& tap, const Dims& source)>& visit) const {
    for_each_index(size_, [&](const Dims& tap) {
      Dims source;
      for (std::size_t axis = 0; axis < tap.size(); ++axis) {
        source.push_back(position[axis] * strides_[axis] + tap[axis] * dilations_[axis] -
                         before_[axis]);
        if (source.back() < 0 || source.back() >= input_[axis]) return;
      }
      visit(tap, source);
    });
  }

  Dims output;

 private:
  Dims input_, size_, strides_, dilations_, before_;
};

}  // namespace weft::testing
