#pragma once

// Complex numbers as real primitives, so that no device need know them.
//
// The view of a complex Prim counts whole numbers, and so every function that makes a view takes
// one. The functions of prim.h that compute pass it on to those here.

#include "program/ir/prim.h"

namespace weft {

// Two f32s or two f64s, of one shape.
struct ComplexParts {
  Prim re, im;
};

// A real number's imaginary part is zero.
ComplexParts parts_of(Prim x);
// The parts broadcast. Arithmetic on the result reads them, and so fuses with what made them.
Prim from_parts(ComplexParts parts);

// The same memory as real numbers, with a last axis of two, and back.
Prim pairs_of(Prim z);
Prim from_pairs(Prim pairs);

// These two take real numbers too.
Prim conjugate(Prim x);
Prim squared_magnitude(Prim x);

// For the functions of prim.h. `abs` gives a real number.

Prim complex_map(Fn fn, Prim z);
Prim complex_map(Fn fn, const Term& x, const Term& y);
Prim complex_cast(Prim x, DType dtype);
Prim complex_reduce(Fn combine, Prim z, const Dims& kept, const Dims& reduced);
Prim complex_scan(Fn combine, Prim z, int axis);
Prim complex_matmul(Prim a, Prim b);

}  // namespace weft
