#include "core/dims.h"

#include <algorithm>
#include <numeric>

#include "core/text.h"

namespace weft {

int64_t add_sizes(int64_t a, int64_t b) {
  if (a == dynamic || b == dynamic) return dynamic;
  int64_t sum = 0;
  require(!__builtin_add_overflow(a, b, &sum), "the size ", a, " + ", b, " overflows");
  return sum;
}

int64_t multiply_sizes(int64_t a, int64_t b) {
  if (a == 0 || b == 0) return 0;
  if (a == dynamic || b == dynamic) return dynamic;
  int64_t result = 0;
  require(!__builtin_mul_overflow(a, b, &result), "the size ", a, " * ", b, " overflows");
  return result;
}

int64_t product(const Dims& dims, std::size_t first, std::size_t last) {
  int64_t result = 1;
  for (std::size_t i = first; i < std::min(last, dims.size()); ++i) {
    result = multiply_sizes(result, dims[i]);
  }
  return result;
}

Shape merge_shapes(const Shape& a, const Shape& b, std::string_view what) {
  require(a.compatible_with(b), what, " must have the same shape, got ", a, " and ", b);
  if (!a.has_rank() || !b.has_rank()) return a.has_rank() ? a : b;
  Dims dims = a.dims();
  for (int i = 0; i < a.rank(); ++i) dims[i] = merge_sizes(a[i], b[i]);
  return dims;
}

Shape common_shape(const Shape& a, const Shape& b) {
  if (!a.has_rank() || a.rank() != b.rank()) return Shape::unknown();
  Dims dims = a.dims();
  for (int i = 0; i < a.rank(); ++i) dims[i] = a[i] == b[i] ? a[i] : dynamic;
  return dims;
}

Shape broadcast_shapes(const Shape& a, const Shape& b) {
  if (!a.has_rank() || !b.has_rank()) return Shape::unknown();
  if (a == b) return a;
  const int rank = std::max(a.rank(), b.rank());
  Dims dims(rank);
  for (int back = 1; back <= rank; ++back) {
    const int64_t x = back <= a.rank() ? a[-back] : 1;
    const int64_t y = back <= b.rank() ? b[-back] : 1;
    require(x == 1 || y == 1 || sizes_match(x, y), "shapes ", a, " and ", b, " do not broadcast");
    dims[rank - back] = x == 1 ? y : y == 1 ? x : merge_sizes(x, y);
  }
  return dims;
}

int normalize_axis(int64_t axis, int rank) {
  require(axis >= -rank && axis < rank, "axis ", axis, " is out of range for rank ", rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

Dims subrange(const Dims& dims, std::size_t first, std::size_t last) {
  last = std::min(last, dims.size());
  return {dims.data() + std::min(first, last), dims.data() + last};
}

Dims joined(std::initializer_list<Dims> parts) {
  Dims all;
  for (const Dims& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

Dims first_axes(int count) {
  Dims axes(count);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

Dims dense_strides(const Dims& dims) {
  Dims strides(dims.size(), 1);
  for (std::size_t i = dims.size(); i-- > 1;) strides[i - 1] = strides[i] * dims[i];
  return strides;
}

}  // namespace weft
