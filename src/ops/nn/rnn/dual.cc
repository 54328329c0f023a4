#include "ops/nn/rnn/dual.h"

#include <algorithm>

namespace weft::rnn {
namespace {

Prim plus(Prim x, Prim y) { return x && y ? x + y : x ? x : y; }
Prim times(Prim x, Prim y) { return x && y ? x * y : Prim(); }
Term or_zero(Prim x) { return x ? Term(x) : Term(0); }

}  // namespace

Dual linear(const Dual& x, const std::function<Prim(Prim)>& function) {
  return {function(x.value), x.tangent ? function(x.tangent) : Prim()};
}

Dual operator+(const Dual& x, const Dual& y) {
  const Prim value = plus(x.value, y.value), tangent = plus(x.tangent, y.tangent);
  return {value, tangent ? broadcast_to(tangent, value.shape()) : Prim()};
}

Dual operator-(const Dual& x, const Dual& y) {
  return x + linear(y, [](Prim part) { return -part; });
}

Dual operator*(const Dual& x, const Dual& y) {
  return {x.value * y.value, plus(times(x.tangent, y.value), times(x.value, y.tangent))};
}

Dual one_minus(const Dual& x) { return Dual{full_like(x.value, 1)} - x; }

Dual sigmoid(const Dual& x) {
  const Prim y = weft::sigmoid(x.value);
  return {y, x.tangent ? x.tangent * y * (1 - y) : Prim()};
}

Dual tanh(const Dual& x) {
  const Prim y = weft::tanh(x.value);
  return {y, x.tangent ? x.tangent * (1 - y * y) : Prim()};
}

Dual matmul(const Dual& a, const Dual& b) {
  const auto product = [](Prim x, Prim y) { return x && y ? weft::matmul(x, y) : Prim(); };
  return {product(a.value, b.value),
          plus(product(a.tangent, b.value), product(a.value, b.tangent))};
}

Dual where(Prim condition, const Dual& x, const Dual& y) {
  if (!condition || !x) return x;
  const auto pick = [&](Prim first, Prim second) {
    return first || second ? weft::where(condition, or_zero(first), or_zero(second)) : Prim();
  };
  return {pick(x.value, y.value), pick(x.tangent, y.tangent)};
}

Dual concat(const Duals& parts, int axis) {
  const bool has_tangent =
      std::ranges::any_of(parts, [](const Dual& x) { return bool(x.tangent); });
  Prims values, tangents;
  for (const Dual& part : parts) {
    values.push_back(part.value);
    if (has_tangent) tangents.push_back(part.tangent ? part.tangent : full_like(part.value, 0));
  }
  return {weft::concat(values, axis), has_tangent ? weft::concat(tangents, axis) : Prim()};
}

Dual narrow(const Dual& x, int axis, std::int64_t begin, std::int64_t size) {
  return linear(x, [&](Prim part) { return weft::narrow(part, axis, begin, size); });
}

Dual reshape(const Dual& x, const Shape& shape) {
  return linear(x, [&](Prim part) { return weft::reshape(part, shape); });
}

Dual transposed(const Dual& matrix) {
  return linear(matrix, [](Prim part) { return transpose(part, {1, 0}); });
}

}  // namespace weft::rnn
