#pragma once

#include <cmath>
#include <complex>
#include <cstdint>
#include <numbers>
#include <type_traits>
#include <vector>

namespace weft::spectral {

// The powers of exp(-2 pi i / order), from 0 to order - 1, rounded once to T. Each is the product
// of two from short tables, since a sine for each would take longer than a transform.
template <class T>
class Roots {
 public:
  explicit Roots(std::int64_t order) : span_(std::int64_t(std::sqrt(order)) + 1) {
    const Wide step = -2 * std::numbers::pi_v<Wide> / Wide(order);
    for (std::int64_t i = 0; i < span_; ++i) {
      fine_.push_back(std::polar<Wide>(1, step * Wide(i)));
      coarse_.push_back(std::polar<Wide>(1, step * Wide(i * span_)));
    }
  }

  std::complex<T> operator[](std::int64_t power) const {
    return std::complex<T>(coarse_[power / span_] * fine_[power % span_]);
  }

 private:
  using Wide = std::conditional_t<std::is_same_v<T, float>, double, long double>;

  std::int64_t span_;
  std::vector<std::complex<Wide>> fine_, coarse_;
};

}  // namespace weft::spectral
