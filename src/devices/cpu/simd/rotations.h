#pragma once

#include <cstdint>
#include <span>

namespace weft::cpu {

// Makes rows a and b of a matrix `cosine a + sine b` and `cosine b - sine a`.
struct Rotation {
  std::int64_t a, b;
  double cosine, sine;
};

// The rows of a strip are this far apart.
inline constexpr std::int64_t strip_width = 64;

// In order, on at least the first `columns` of each row.
void rotate_strip(std::span<const Rotation> rotations, double* strip, std::int64_t columns);

}  // namespace weft::cpu
