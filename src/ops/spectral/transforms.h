#pragma once

// Fourier transforms of a tensor's last axes. No tensor here is empty, and the inverses divide by
// the number of points.

#include "weft/tensor.h"

namespace weft::spectral {

// From complex numbers to as many.
Tensor fourier(const Tensor& z, int axes, bool is_inverse, int threads);

// From n f32s or f64s along the last axis to the first n / 2 + 1 frequencies.
Tensor real_fourier(const Tensor& x, int axes, int threads);

// And back, to `length` numbers. What a real signal's spectrum could not have is ignored.
Tensor inverse_real_fourier(const Tensor& z, int axes, std::int64_t length, int threads);

}  // namespace weft::spectral
