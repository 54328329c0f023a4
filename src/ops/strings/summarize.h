#pragma once

#include <cstdint>
#include <string>

#include "weft/tensor.h"

namespace weft {

// A tensor as tf.print shows it: `edge` elements from each end of each axis, or all if negative.
std::string summarize(const Tensor& tensor, std::int64_t edge);

}  // namespace weft
