#pragma once

#include <absl/container/inlined_vector.h>

#include <algorithm>

#include "core/dims.h"

namespace weft {

// Dims that take no allocation at common ranks. Compiling copies views by the thousand.
class Axes : public absl::InlinedVector<int64_t, 5> {
 public:
  using InlinedVector::InlinedVector;
  Axes(const Dims& dims) : InlinedVector(dims.begin(), dims.end()) {}

  operator Dims() const { return {begin(), end()}; }

  friend bool operator==(const Axes& a, const Axes& b) { return std::ranges::equal(a, b); }
  friend bool operator==(const Axes& a, const Dims& b) { return std::ranges::equal(a, b); }
  friend bool operator!=(const Axes& a, const Axes& b) { return !std::ranges::equal(a, b); }
  friend bool operator!=(const Axes& a, const Dims& b) { return !std::ranges::equal(a, b); }

  // As that of core/dims.h.
  friend int64_t product(const Axes& axes, std::size_t first = 0, std::size_t last = SIZE_MAX) {
    int64_t result = 1;
    for (std::size_t i = first; i < std::min(last, axes.size()); ++i)
      result = multiply_sizes(result, axes[i]);
    return result;
  }
};

}  // namespace weft
