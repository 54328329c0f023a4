#pragma once

#include <functional>
#include <vector>

#include "program/ir/prim.h"

namespace weft::rnn {

// A tensor and its derivative along one direction, so that the code for a gradient also gives the
// second derivative. An empty Prim stands for zeros, and costs nothing.
struct Dual {
  Prim value;
  Prim tangent;

  explicit operator bool() const { return static_cast<bool>(value); }
};

using Duals = std::vector<Dual>;

// Applies a function that is linear, such as a view or a sum.
Dual linear(const Dual& x, const std::function<Prim(Prim)>& function);

// Either term of a sum may be empty.
Dual operator+(const Dual& x, const Dual& y);
Dual operator-(const Dual& x, const Dual& y);
Dual operator*(const Dual& x, const Dual& y);
Dual one_minus(const Dual& x);
Dual sigmoid(const Dual& x);
Dual tanh(const Dual& x);
Dual matmul(const Dual& a, const Dual& b);
// `x` if there is no condition, or no `x`.
Dual where(Prim condition, const Dual& x, const Dual& y = {});

Dual concat(const Duals& parts, int axis);
Dual narrow(const Dual& x, int axis, std::int64_t begin, std::int64_t size);
Dual reshape(const Dual& x, const Shape& shape);
Dual transposed(const Dual& matrix);

}  // namespace weft::rnn
