#pragma once

// A tensor's elements as vectors, which Catch2 can compare and print.

#include <string>
#include <vector>

#include "weft/tensor.h"

namespace weft {

using Numbers = std::vector<double>;
using Texts = std::vector<std::string>;

inline Numbers numbers_in(const Tensor& tensor) {
  const Tensor wide = tensor.cast(f64);
  return {wide.data<double>().begin(), wide.data<double>().end()};
}

inline Texts texts_in(const Tensor& tensor) {
  return {tensor.data<std::string>().begin(), tensor.data<std::string>().end()};
}

}  // namespace weft
