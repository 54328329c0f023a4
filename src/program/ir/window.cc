#include "program/ir/window.h"

#include "core/dims.h"

namespace weft {

Shape Window::output_shape(const Shape& input, int64_t channels) const {
  Dims dims{input[0]};
  for (int axis = 0; axis < rank(); ++axis) {
    if (input[axis + 1] == dynamic || size[axis] == dynamic) {
      dims.push_back(dynamic);
      continue;
    }
    const int64_t padded = add_sizes(input[axis + 1], add_sizes(pad_before[axis], pad_after[axis]));
    const int64_t span = size[axis] == 0 ? 0 : multiply_sizes(size[axis] - 1, dilations[axis]) + 1;
    dims.push_back(padded < span ? 0 : (padded - span) / strides[axis] + 1);
  }
  dims.push_back(channels);
  return dims;
}

}  // namespace weft
