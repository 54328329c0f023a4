#pragma once

#include "weft/tensor.h"

namespace weft {

// These take tensors of lists or optionals, and work on each tensor inside them. An element that
// was never set counts as zero.
Tensor add_variants(const Tensor& a, const Tensor& b);
Tensor zeros_like_variant(const Tensor& variants);

// The same for numbers too.
Tensor add_elements(const Tensor& a, const Tensor& b);
Tensor zeros_like_element(const Tensor& element);

}  // namespace weft
