#pragma once

#include "weft/shape.h"

namespace weft {

// A window that slides over the spatial axes of a [batch, spatial..., channels] tensor.
// Each member has one entry for each spatial axis, of which there are one to three.
struct Window {
  Dims size;
  Dims strides;
  Dims dilations;
  Dims pad_before;
  Dims pad_after;

  int rank() const { return static_cast<int>(size.size()); }
  // [batch, positions..., channels]. A size is dynamic where the input's or the window's is.
  Shape output_shape(const Shape& input, std::int64_t channels) const;
};

// Padding takes no part in either. A tie for the greatest goes to the first, and a NaN wins.
enum class Pooling { max, average };

}  // namespace weft
