#pragma once

#include <optional>

#include "import/onnx/arrays.h"

namespace weft::onnx {

// An activation by its name in any letter case, as ops that have one built in give it.
struct Activation {
  explicit Activation(std::string_view name);

  Value operator()(const Value& x) const { return apply(x, alpha, beta); }

  // How many of `alpha` and `beta` it has. They start at their defaults.
  int parameter_count = 0;
  double alpha = 0;
  double beta = 0;
  Value (*apply)(const Value& x, double alpha, double beta) = nullptr;
};

}  // namespace weft::onnx
