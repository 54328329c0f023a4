#pragma once

#include "import/onnx/call.h"

namespace weft::onnx {

// The attributes that slide a window over the spatial axes. Each member has an entry for each axis.
struct Windows {
  // Without padding. `size` is the attribute kernel_shape, or a kernel's.
  Windows(const Call& op, Sizes window_size);

  int rank() const { return static_cast<int>(size.size()); }
  Size span(int axis) const { return (size[axis] - 1) * dilations[axis] + 1; }
  // Sets the padding as pads or auto_pad ask, for an input of those spatial sizes.
  void pad(const Call& op, const Sizes& input);
  // How many places the window takes along an axis of that size, before its padding.
  Size count(int axis, const Size& input) const;
  // [places, size]: the padded position of each element of each window.
  Value positions(const Graph& graph, int axis, const Size& places) const;

  // The rest are for tensors with their channels last, and the TensorFlow ops that take those.
  Value padded(const Value& x, const Value& fill) const;
  // A list for the batch, each axis and the channels. One axis is given as two.
  Dims per_axis(const Dims& spatial) const;
  // Empty if the padding is not known, or there are too many axes for it to be an attribute.
  std::optional<Attrs> explicit_padding() const;
  // Between one spatial axis and two, the first of size one.
  Value enter(const Value& x, int axis = 1) const { return rank() == 1 ? expand_dims(x, axis) : x; }
  Value leave(const Value& x) const { return rank() == 1 ? squeeze(x, 1) : x; }

  Sizes size;
  Dims strides;
  Dims dilations;
  Sizes before;
  Sizes after;
};

}  // namespace weft::onnx
