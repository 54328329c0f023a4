#include "ops/array/host_arrays.h"

#include <cstring>

#include "core/dtypes.h"
#include "core/tensors.h"

namespace weft {

Tensor index_tensor(const Dims& values, DType dtype) {
  Tensor result = uninitialized(dtype, {std::ssize(values)});
  converter(i64, dtype)(values.data(), result.bytes().data(), result.count());
  if (dtype == i64) return result;
  const Dims stored = to_ints(result);
  for (std::size_t i = 0; i < values.size(); ++i) {
    require(stored[i] == values[i], "the result ", values[i], " does not fit ", dtype);
  }
  return result;
}

Tensor index_tensor(const Dims& values, DType dtype, const Shape& shape) {
  return index_tensor(values, dtype).reshaped(shape);
}

Tensor as_rows(const Tensor& x, int count) {
  const Dims& dims = x.shape().dims();
  return x.reshaped(joined({{product(dims, 0, count)}, subrange(dims, count)}));
}

Tensor take_slices(const Tensor& x, const Dims& positions, int axis) {
  Dims dims = x.shape().dims();
  const int64_t size = dims[axis];
  dims[axis] = std::ssize(positions);
  Tensor result = uninitialized(x.dtype(), dims);
  if (result.count() == 0) return result;

  const int64_t outer = product(dims, 0, axis);
  const int64_t inner = product(dims, axis + 1);
  const bool is_bytes = is_plain(x.dtype());
  const std::size_t width = size_of(x.dtype());
  const std::byte* source = x.bytes().data();
  std::byte* target = result.bytes().data();
  int64_t to = 0;
  for (int64_t block = 0; block < outer; ++block) {
    for (const int64_t position : positions) {
      const int64_t from = (block * size + position) * inner;
      if (is_bytes) {
        std::memcpy(target + to * width, source + from * width, inner * width);
      } else {
        copy_elements(x, from, result, to, inner);
      }
      to += inner;
    }
  }
  return result;
}

void put_rows(const Tensor& target, const Dims& positions, const Tensor& rows) {
  const int64_t width = product(target.shape().dims(), 1);
  for (int64_t i = 0; i < std::ssize(positions); ++i) {
    if (positions[i] >= 0) copy_elements(rows, i * width, target, positions[i] * width, width);
  }
}

Tensor flat_concat(const Tensors& parts) {
  int64_t count = 0;
  for (const Tensor& part : parts) count = add_sizes(count, part.count());
  Tensor result = uninitialized(parts[0].dtype(), {count});
  int64_t next = 0;
  for (const Tensor& part : parts) {
    copy_elements(part, 0, result, next, part.count());
    next += part.count();
  }
  return result;
}

}  // namespace weft
