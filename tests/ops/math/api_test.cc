// The public functions, and the gradients at points where finite differences cannot tell.

#include <catch2/catch.hpp>

#include "ops/driver/compare.h"
#include "ops/math/rows.h"
#include "weft/gradients.h"
#include "weft/ops/math.h"
#include "weft/session.h"

namespace weft::testing {
namespace {

using Catch::Contains;

void require_result(const Value& value, const Tensor& expected) {
  const Tensor result = Session(value.graph(), {.threads = 1}).run({.fetches = {value}})[0];
  require_close(result, expected.cast(result.dtype()), 1e-6, value.name());
}

#define CHECK_RESULT(...) CHECK_NOTHROW(require_result(__VA_ARGS__))

TEST_CASE("operators take values and literals on either side") {
  Graph g;
  const Value x = g.constant(values({-7, 2}).cast(f32));
  CHECK_RESULT(1 - 2 * x + x / 4, values({13.25, -2.5}));
  CHECK_RESULT(-x % 4, values({3, -2}));
  CHECK_RESULT(cast(x, i32) / 2, ints({-3, 1}));
  CHECK_RESULT(pow(x, 2) + maximum(x, 0) + minimum(0, x), values({42, 6}));
  CHECK_RESULT(where(x < 2, x, 9), values({-7, 9}));
  CHECK_RESULT(logical_and(x <= 2, x > -7), bools({false, true}));
  CHECK_RESULT(logical_or(x >= 2, logical_not(not_equal(x, -7))), bools({true, true}));
  CHECK_RESULT(equal(x, 2), bools({false, true}));
  CHECK_RESULT(g.constant(text("a")) + g.constant(text("b")), text("ab"));
}

TEST_CASE("each named function is its op") {
  using Function = Value (*)(const Value&, Location);
  const std::pair<Function, double> functions[] = {
      {abs, 0.25},
      {sign, 1},
      {floor, 0},
      {square, 0.0625},
      {sqrt, 0.5},
      {rsqrt, 2},
      {exp, std::exp(0.25)},
      {log, std::log(0.25)},
      {sin, std::sin(0.25)},
      {log1p, std::log(1.25)},
      {cos, std::cos(0.25)},
      {tanh, std::tanh(0.25)},
      {erf, std::erf(0.25)},
      {sigmoid, 1 / (1 + std::exp(-0.25))},
  };
  const Value x = Graph().constant(real(0.25));
  for (const auto& [function, expected] : functions) CHECK_RESULT(function(x, {}), real(expected));
}

TEST_CASE("reductions and products take options") {
  Graph g;
  const Value x = g.constant(values({1, 2, 3, 6, 5, 4}, {2, 3}));
  CHECK_RESULT(sum(x), real(21));
  CHECK_RESULT(mean(x, {.axes = Dims{-1}, .keep_dims = true}), values({2, 5}, {2, 1}));
  CHECK_RESULT(prod(x, {.axes = Dims{0}}), values({6, 10, 12}));
  CHECK_RESULT(max(x) - min(x), real(5));
  CHECK_RESULT(argmax(x), ints({2, 0}));
  CHECK_RESULT(matmul(x, x, {.transpose_b = true}), values({14, 28, 28, 77}, {2, 2}));
  CHECK_RESULT(einsum("ij, ij -> i", {x, x}), values({14, 77}));
  CHECK(sum(g.input("any", f32, Shape::unknown())).shape() == Shape());
}

TEST_CASE("a mistake throws at its line, with both shapes") {
  Graph g;
  const Value x = g.input("x", f32, {dynamic, 3});
  const Value y = g.input("y", f32, {4, 5});
  CHECK_THROWS_WITH(x + y, Contains("api_test.cc") && Contains("[?,3]") && Contains("[4,5]"));
  CHECK_THROWS_WITH(matmul(x, y),
                    Contains("api_test.cc") && Contains("[?,3]") && Contains("[4,5]"));
  CHECK_THROWS_WITH(cast(x, i32) * 0.5, Contains("the literal 0.5 is not"));
  CHECK_THROWS_WITH(maximum(1, 2), Contains("must be a Value"));
}

TEST_CASE("ties and kinks have TensorFlow's gradients") {
  Graph g;
  const Value x = g.constant(values({0, 3, 3}));
  const Value y = g.constant(values({0, 3, 4}));
  const auto slope = [&](const Value& result) { return gradients(result, x)[0]; };
  CHECK_RESULT(slope(max(x)), values({0, 0.5, 0.5}));
  CHECK_RESULT(slope(maximum(x, y)), values({1, 1, 0}));
  CHECK_RESULT(slope(minimum(y, x)), values({0, 0, 1}));
  CHECK_RESULT(slope(abs(x)), values({0, 1, 1}));
  CHECK_RESULT(slope(where(x > 0, sqrt(x * 3), 0)), values({0, 0.5, 0.5}));
  CHECK_RESULT(slope(apply("SegmentMax", {x, g.constant(ints({0, 0, 0}))})[0]),
               values({0, 0.5, 0.5}));
  CHECK_RESULT(slope(apply("TopKV2", {x, g.constant(integer(1))})[0]), values({0, 1, 0}));
}

TEST_CASE("a polynomial has a gradient at zero") {
  Graph g;
  const Value x = g.constant(values({0, 2}).reshaped({2, 1}));
  const Value powers = pow(x, g.constant(values({0, 1, 2})));
  CHECK_RESULT(gradients(powers, x)[0], values({1, 5}, {2, 1}));
}

TEST_CASE("the incomplete gamma functions have one derivative by their shape") {
  Graph g;
  const Value a = g.constant(real(2));
  const Value x = g.constant(real(1.5));
  for (const char* op : {"Igamma", "Igammac"}) {
    const auto function = [&](const Value& shape) { return apply(op, {shape, x})[0]; };
    const Value slope = gradients(function(a), a)[0];
    CHECK_RESULT((function(a + 1e-5) - function(a - 1e-5)) / 2e-5 / slope, real(1));
    CHECK_THROWS_WITH(gradients(slope, a), Contains("has no gradient for a"));
  }
}

}  // namespace
}  // namespace weft::testing
