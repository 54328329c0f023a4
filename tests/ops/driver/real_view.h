#pragma once

#include "core/dims.h"
#include "core/dtypes.h"
#include "weft/tensor.h"

namespace weft::testing {

// A complex tensor's memory, with a last axis for the two parts. Any other tensor as it is.
inline Tensor real_view(const Tensor& tensor) {
  if (!is_complex(tensor.dtype())) return tensor;
  return Tensor::wrap(real_type_of(tensor.dtype()), tensor.bytes(),
                      joined({tensor.shape().dims(), {2}}), std::make_shared<Tensor>(tensor));
}

}  // namespace weft::testing
