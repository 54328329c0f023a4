#pragma once

// TensorFlow's attributes for convolution and pooling, as a Window.

#include <string_view>

#include "graph/build/backward.h"
#include "program/ir/window.h"

namespace weft::nn {

// Checks a list such as "strides", which has a positive entry for each of `rank` axes, and gives it
// with the channels last.
Dims per_axis_list(const OpContext& op, std::string_view name, const Dims& list, int rank);
// The spatial entries of such a list. Throws unless the others are one.
Dims spatial_entries(std::string_view name, const Dims& list);

// `window` with the padding that the op asks for around `input`, which has its channels last.
Window padded(const OpContext& op, const Shape& input, Window window);

// The op's attributes that describe its window, to pass on to its gradient.
Attrs window_attrs(const OpContext& op);

}  // namespace weft::nn
