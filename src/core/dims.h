#pragma once

// Arithmetic on sizes and shapes. It throws on overflow, and `dynamic` sizes stay dynamic.

#include <cstdint>
#include <string_view>

#include "weft/shape.h"

namespace weft {

using std::int64_t;

int64_t add_sizes(int64_t a, int64_t b);
int64_t multiply_sizes(int64_t a, int64_t b);
// The product of `dims[first..last)`.
int64_t product(const Dims& dims, std::size_t first = 0, std::size_t last = SIZE_MAX);

constexpr int64_t ceil_div(int64_t a, int64_t b) { return a / b + (a % b > 0 ? 1 : 0); }
constexpr int64_t round_up(int64_t a, int64_t b) { return ceil_div(a, b) * b; }

// Whether two sizes could be equal.
constexpr bool sizes_match(int64_t a, int64_t b) { return a == b || a == dynamic || b == dynamic; }
// The known one of two sizes that match.
constexpr int64_t merge_sizes(int64_t a, int64_t b) { return a == dynamic ? b : a; }

// What two shapes that must be equal say together. Otherwise throws "`what` must have the same
// shape, got ...".
Shape merge_shapes(const Shape& a, const Shape& b, std::string_view what);
// What is true of both shapes.
Shape common_shape(const Shape& a, const Shape& b);
Shape broadcast_shapes(const Shape& a, const Shape& b);

// An axis in [-rank, rank) as one in [0, rank).
int normalize_axis(int64_t axis, int rank);

// `dims[first..last)`.
Dims subrange(const Dims& dims, std::size_t first, std::size_t last = SIZE_MAX);
Dims joined(std::initializer_list<Dims> parts);
// 0, 1, ..., count - 1.
Dims first_axes(int count);
// Row-major strides, in elements.
Dims dense_strides(const Dims& dims);

}  // namespace weft
