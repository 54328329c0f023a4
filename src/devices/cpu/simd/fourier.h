#pragma once

// The vector loops of Fourier transforms. Each lane of a vector has a line of its own.

#include <complex>
#include <cstdint>
#include <span>
#include <vector>

#include "devices/cpu/strided.h"

namespace weft::cpu {

inline constexpr int max_fourier_radix = 127;

// One pass of Stockham's algorithm, for a length of `before * radix * after`.
template <class T>
struct FourierPass {
  // 2, 4, 8 or odd.
  int radix = 0;
  std::int64_t before = 0, after = 0;
  // With w(n) = exp(-2 pi i / n), the powers of w(radix), and w(radix * after) to the power i * j
  // for each i below `after` and each j from 1 to radix - 1.
  std::vector<std::complex<T>> roots, twiddles;
};

template <class T>
struct FourierPlan {
  // That of the passes.
  std::int64_t inner_length() const { return chirp.empty() ? length : std::ssize(spectrum); }

  std::int64_t length = 1;
  std::vector<FourierPass<T>> passes;
  // Bluestein's way, if these are set: a line is multiplied by the chirp, filled up with zeros,
  // convolved with what has this spectrum, and multiplied by the chirp again.
  std::vector<std::complex<T>> chirp, spectrum;
};

// Lines to transform, as the rows of two matrices, which may be the same.
template <class T>
struct Lines {
  // `size` of them, from line `first` on.
  Lines some(std::int64_t first, std::int64_t size) const {
    Lines part = *this;
    part.from += first * in.row;
    part.to += first * out.row;
    part.count = size;
    if (factors) part.factors += first * out.row;
    return part;
  }

  const std::complex<T>* from = nullptr;
  Strides in;
  std::complex<T>* to = nullptr;
  Strides out;
  std::int64_t count = 0;
  // The inverse divides by the length.
  bool is_inverse = false;
  // If set, it is laid out as `to`, and multiplies the results; for the inverse, its conjugate
  // does.
  const std::complex<T>* factors = nullptr;
};

// Dense lines of real numbers, and their first length / 2 + 1 frequencies. An even length is
// transformed as half as many complex numbers, which are then untangled.
template <class T>
struct RealLines {
  std::int64_t bins() const { return length / 2 + 1; }
  RealLines some(std::int64_t first, std::int64_t size) const {
    return {signal + first * length, spectrum + first * bins(), length, size, is_inverse, turns};
  }

  T* signal = nullptr;
  std::complex<T>* spectrum = nullptr;
  std::int64_t length = 0, count = 0;
  bool is_inverse = false;
  // For an even length, -i w(length)^k, up to length / 4.
  const std::complex<T>* turns = nullptr;
};

template <class T>
struct FourierLoops {
  using Complex = std::complex<T>;

  // How many lines cost as much as one.
  std::int64_t lanes;
  // `scratch` is aligned, and has room for 4 * (inner_length + 1) * lanes numbers.
  void (*transform)(const FourierPlan<T>& plan, const Lines<T>& lines, T* scratch);
  void (*transform_real)(const FourierPlan<T>& plan, const RealLines<T>& lines, T* scratch);

  // The rest run along one line.

  // to[i] = scale * from[i] * factors[i], or by its conjugate. The steps are between elements.
  void (*multiply)(const Complex* from, std::int64_t from_step, Complex* to, std::int64_t to_step,
                   std::span<const Complex> factors, bool conjugates, T scale);
  // From the transform of `half` pairs to the half + 1 frequencies of their real numbers, or back.
  void (*untangle)(const Complex* from, Complex* to, std::int64_t half, const Complex* turns,
                   bool is_inverse);
};

// For float or double.
template <class T>
FourierLoops<T> fourier_loops();
template <>
FourierLoops<float> fourier_loops();
template <>
FourierLoops<double> fourier_loops();

}  // namespace weft::cpu
