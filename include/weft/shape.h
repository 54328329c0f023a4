#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <vector>

#pragma GCC visibility push(default)
namespace weft {

// Sizes, axes or strides: one number for each dimension.
using Dims = std::vector<std::int64_t>;

// A size that is not known until the graph runs.
inline constexpr std::int64_t dynamic = -1;

inline constexpr int max_rank = 32;

// The sizes of a tensor. In a graph, a size may be `dynamic`, and even the rank may be unknown.
class Shape {
 public:
  // A scalar.
  Shape() = default;
  // Throws if a size is below `dynamic`, the rank exceeds `max_rank`, or the count overflows.
  Shape(std::initializer_list<std::int64_t> dims);
  Shape(Dims dims);
  static Shape unknown();

  bool has_rank() const { return has_rank_; }
  // Whether the rank and every size are known.
  bool is_static() const { return count_ != dynamic; }
  // -1 when unknown.
  int rank() const { return has_rank_ ? static_cast<int>(dims_.size()) : -1; }
  // The number of elements, or `dynamic`.
  std::int64_t count() const { return count_; }
  const Dims& dims() const { return dims_; }
  // A negative axis counts from the end. Throws if there is no such axis.
  std::int64_t operator[](std::int64_t axis) const;

  // Whether some tensor could have both shapes.
  bool compatible_with(const Shape& other) const;
  bool operator==(const Shape& other) const = default;

 private:
  Dims dims_;
  std::int64_t count_ = 1;
  bool has_rank_ = true;
};

// Such as "[?,28,28]"; "[...]" for an unknown rank.
std::string to_string(const Shape& shape);

}  // namespace weft
#pragma GCC visibility pop
