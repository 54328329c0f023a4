#pragma once

// Complex numbers, and Fourier transforms. Arithmetic, sums, products and whatever moves elements
// take c64 and c128 as they do floats, and `abs` gives a complex number's magnitude.

#include "weft/ops/array.h"

#pragma GCC visibility push(default)
namespace weft {

// From two f32s or two f64s, which broadcast.
Value make_complex(const Operand& real, const Operand& imaginary);

// These four take real numbers too.
Value real_part(const Value& z, Location where = here());
Value imaginary_part(const Value& z, Location where = here());
Value conjugate(const Value& z, Location where = here());
// From -pi to pi.
Value phase(const Value& z, Location where = here());

// Of the last one, two or three axes, of any size, of complex numbers or floats. The inverses
// divide by the number of points.
Value fft(const Value& z, int axes = 1, Location where = here());
Value ifft(const Value& z, int axes = 1, Location where = here());
// Of f32 or f64, cut short or filled up with zeros to `lengths`, one for each axis. Of a last
// length n, it gives the first n / 2 + 1 frequencies.
Value rfft(const Value& x, const Ints& lengths, Location where = here());
Value irfft(const Value& z, const Ints& lengths, Location where = here());
// Of the whole last axis. The inverse takes it that the signal's length was even.
Value rfft(const Operand& x);
Value irfft(const Operand& z);

}  // namespace weft
#pragma GCC visibility pop
