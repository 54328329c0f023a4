#include "ops/array/host_arrays.h"

#include <algorithm>
#include <cstring>

#include "core/dtypes.h"
#include "core/tensors.h"
#include "core/threads.h"
#include "devices/cpu/map/tiles.h"
#include "devices/cpu/strided.h"

namespace weft {
namespace {

// Rows of `width` into empty strings.
void take_strings(const std::string* rows, std::span<const int64_t> positions, int64_t width,
                  std::string* to) {
  // Each copy branches on a length, which should not have to be waited for.
  constexpr std::size_t ahead = 16;
  for (std::size_t i = 0; i < positions.size(); ++i) {
    if (i + ahead < positions.size()) __builtin_prefetch(rows + positions[i + ahead] * width);
    for (const std::string& text : std::span(rows + positions[i] * width, width))
      to++->append(text);
  }
}

}  // namespace

Tensor index_tensor(const Dims& values, DType dtype) {
  Tensor result = uninitialized(dtype, {std::ssize(values)});
  cpu::vector_converter(i64, dtype)(values.data(), result.bytes().data(), result.count());
  if (dtype == i64 ||
      (dtype == i32 && cpu::are_in_range(values.data(), result.count(), INT32_MAX, false)))
    return result;
  const Dims stored = to_ints(result);
  for (std::size_t i = 0; i < values.size(); ++i) {
    require(stored[i] == values[i], "the result ", values[i], " does not fit ", dtype);
  }
  return result;
}

Tensor index_tensor(const Dims& values, DType dtype, const Shape& shape) {
  return index_tensor(values, dtype).reshaped(shape);
}

Tensor as_dtype(const Tensor& x, DType dtype) {
  if (x.dtype() == dtype) return x;
  if (is_complex(x.dtype()) || is_complex(dtype)) return x.cast(dtype);
  Tensor result = uninitialized(dtype, x.shape());
  cpu::vector_converter(x.dtype(), dtype)(x.bytes().data(), result.bytes().data(), x.count());
  return result;
}

Tensor as_rows(const Tensor& x, int count) {
  const Dims& dims = x.shape().dims();
  return x.reshaped(joined({{product(dims, 0, count)}, subrange(dims, count)}));
}

Tensor take_slices(const Tensor& x, const Dims& positions, int axis, int threads) {
  Dims dims = x.shape().dims();
  const int64_t size = dims[axis];
  dims[axis] = std::ssize(positions);
  Tensor result = uninitialized(x.dtype(), dims);
  if (result.count() == 0) return result;

  const int64_t outer = product(dims, 0, axis);
  const int64_t inner = product(dims, axis + 1);
  const auto for_each_slice = [&](auto copy) {
    for (int64_t block = 0, to = 0; block < outer; ++block) {
      for (const int64_t position : positions) {
        copy((block * size + position) * inner, to);
        to += inner;
      }
    }
  };
  if (x.dtype() == DType::string) {
    const std::string* const source = x.data<std::string>().data();
    std::string* const target = result.data<std::string>().data();
    const int64_t count = std::ssize(positions);
    share_out(threads, 8 * double(result.count()), outer * count, [&](int64_t first, int64_t last) {
      while (first < last) {
        const int64_t start = first % count, length = std::min(count - start, last - first);
        take_strings(source + first / count * size * inner,
                     std::span(positions).subspan(start, length), inner, target + first * inner);
        first += length;
      }
    });
  } else if (is_bytes(x.dtype())) {
    const std::size_t width = size_of(x.dtype());
    const std::byte* const source = x.bytes().data();
    std::byte* const target = result.bytes().data();
    cpu::visit_run(inner * width, [&](auto copy) {
      for_each_slice(
          [=](int64_t from, int64_t to) { copy(target + to * width, source + from * width); });
    });
  } else {
    for_each_slice([&](int64_t from, int64_t to) { copy_elements(x, from, result, to, inner); });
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
