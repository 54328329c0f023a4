#pragma once

#include <string_view>

#include "weft/tensor.h"

namespace weft::testing {

// The usual error of a result in `dtype`, relative to its size or to one, whichever is greater.
double tolerance_of(DType dtype);

// Throws, with `what` and the first element that differs, unless the two have the same dtype and
// shape, and floats within `tolerance` or other elements that are equal. NaN matches NaN.
void require_close(const Tensor& actual, const Tensor& expected, double tolerance,
                   std::string_view what);

}  // namespace weft::testing
