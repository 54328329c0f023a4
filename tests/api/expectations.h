#pragma once

// Short ways to make constants, and to say what a Value must come to.

#include <catch2/catch.hpp>

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include "support/elements.h"
#include "weft/weft.h"

namespace weft::api_test {

using Catch::Contains;

inline constexpr double inf = std::numeric_limits<double>::infinity();
inline constexpr double nan = std::numeric_limits<double>::quiet_NaN();

// Numbers that differ and follow no order.
inline Tensor scrambled(const Shape& shape, int seed = 0) {
  Numbers numbers;
  for (int i = 1; i <= shape.count(); ++i) numbers.push_back(2 * std::sin(i * i + 0.37 * seed));
  return Tensor::of(numbers, shape);
}

struct OnGraph {
  Value of(const Numbers& numbers, const Shape& shape, DType dtype = f64) {
    return g.constant(Tensor::of(numbers, shape).cast(dtype));
  }
  Value of(const Numbers& numbers, DType dtype = f64) {
    return of(numbers, {std::ssize(numbers)}, dtype);
  }

  // 0, 1, 2, ...
  Value counting(const Shape& shape, DType dtype = f64) {
    Numbers numbers;
    for (int i = 0; i < shape.count(); ++i) numbers.push_back(i);
    return of(numbers, shape, dtype);
  }

  // An input that is fed the value of `x`. By default only its rank is known.
  Value fed(const Value& x) { return fed(x, Dims(x.shape().rank(), dynamic)); }
  Value fed(const Value& x, const Shape& known) {
    const Tensor value = run(x);
    feeds.emplace_back(g.input("fed" + std::to_string(feeds.size()), x.dtype(), known), value);
    return feeds.back().first;
  }

  Tensor run(const Value& x) { return evaluate(session, x, feeds); }

  // Whether `x` comes to these. Catch shows what it came to instead.
  bool is(const Value& x, const Shape& shape, const Numbers& expected) {
    const Tensor result = run(x);
    const Numbers numbers = numbers_in(result);
    const double tolerance = x.dtype() == f64 ? 1e-9 : 1e-5;
    const auto is_near = [&](double a, double b) {
      return a == b || (std::isnan(a) && std::isnan(b)) ||
             (std::isfinite(b) && std::abs(a - b) <= tolerance * (1 + std::abs(b)));
    };
    if (result.shape() == shape && x.shape().compatible_with(shape) &&
        std::ranges::equal(numbers, expected, is_near))
      return true;
    UNSCOPED_INFO(x << " is " << result);
    return false;
  }
  bool is(const Value& x, const Numbers& expected) {
    return is(x, {std::ssize(expected)}, expected);
  }
  bool is_scalar(const Value& x, double expected) { return is(x, {}, {expected}); }
  bool is_same(const Value& x, const Value& expected) {
    const Tensor wanted = run(expected);
    return is(x, wanted.shape(), numbers_in(wanted));
  }

  Graph g;
  Session session{g, {.threads = 1}};
  FedTensors feeds;
};

// Whether the gradients of `function` agree with finite differences.
inline bool differentiates(const std::function<Value(const Values&)>& function,
                           const std::vector<Shape>& shapes) {
  Tensors point;
  for (const Shape& shape : shapes)
    point.push_back(scrambled(shape, static_cast<int>(point.size())));
  const GradientCheck check = check_gradients(function, point);
  if (!check.passed) UNSCOPED_INFO(check);
  return check.passed;
}

#define CHECK_GRADIENT(expression, ...) \
  CHECK(differentiates([](const Values& x) -> Value { return expression; }, {__VA_ARGS__}))

}  // namespace weft::api_test
