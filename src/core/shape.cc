#include "weft/shape.h"

#include <algorithm>

#include "core/dims.h"
#include "core/text.h"

namespace weft {
namespace {

// Leaves room to count the bytes of any dtype without overflow.
constexpr int64_t max_count = int64_t{1} << 56;

}  // namespace

Shape::Shape(std::initializer_list<int64_t> dims) : Shape(Dims(dims)) {}

Shape::Shape(Dims dims) : dims_(std::move(dims)) {
  require(dims_.size() <= max_rank, "rank ", dims_.size(), " is over the limit of ", max_rank);
  // Zeros are left out, so that no product of any of the sizes can overflow.
  int64_t extent = 1;
  bool is_empty = false;
  bool is_dynamic = false;
  for (const int64_t size : dims_) {
    require(size >= dynamic, "the shape ", dims_, " has a negative size");
    is_empty |= size == 0;
    is_dynamic |= size == dynamic;
    require(size <= 0 || (!__builtin_mul_overflow(extent, size, &extent) && extent <= max_count),
            "the shape ", dims_, " has too many elements");
  }
  count_ = is_dynamic ? dynamic : is_empty ? 0 : extent;
}

Shape Shape::unknown() {
  Shape shape;
  shape.has_rank_ = false;
  shape.count_ = dynamic;
  return shape;
}

int64_t Shape::operator[](int64_t axis) const {
  require(has_rank_, "the shape's rank is not known until the graph runs");
  return dims_[normalize_axis(axis, rank())];
}

bool Shape::compatible_with(const Shape& other) const {
  return !has_rank_ || !other.has_rank_ || std::ranges::equal(dims_, other.dims_, sizes_match);
}

std::string to_string(const Shape& shape) {
  if (!shape.has_rank()) return "[...]";
  std::string text = "[";
  for (const int64_t size : shape.dims()) {
    if (text.size() > 1) text += ',';
    text += size == dynamic ? "?" : std::to_string(size);
  }
  return text + ']';
}

}  // namespace weft
