#include "ops/math/elementwise.h"

namespace weft::math {

Tensor broadcast_input(const Tensor& input, const Shape& shape) {
  if (input.count() == shape.count()) return input.reshaped(shape);
  const Dims& dims = input.shape().dims();
  const Dims strides = dense_strides(dims);
  Tensor result(input.dtype(), shape);
  for (int64_t to = 0; to < shape.count(); ++to) {
    int64_t from = 0;
    int64_t rest = to;
    for (int back = 1; back <= std::ssize(dims); ++back) {
      if (dims.end()[-back] != 1) from += rest % shape[-back] * strides.end()[-back];
      rest /= shape[-back];
    }
    copy_elements(input, from, result, to, 1);
  }
  return result;
}

}  // namespace weft::math
