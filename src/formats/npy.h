#pragma once

// NumPy's .npy format. <weft/tensor_io.h> says what is read and written.

#include <string>
#include <string_view>

#include "weft/tensor.h"

namespace weft {

// The tensor is a copy. Errors do not name the file.
Tensor parse_npy(std::string_view bytes);
std::string npy_bytes(const Tensor& tensor);

}  // namespace weft
