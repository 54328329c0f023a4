// Narrow products in whole steps, with fixed sizes and cut into blocks.

#include <catch2/catch.hpp>

#include "core/tensors.h"
#include "ops/driver/compare.h"
#include "ops/op_case.h"
#include "weft/weft.h"

namespace weft::testing {
namespace {

const SessionOptions exact{.device = "cpu"}, rounding{.device = "cpu", .precision = bf16};

Tensor noise(const Shape& shape) { return uniform(shape, -1, 1).cast(f32); }

Tensor result_of(const Value& y, const Value& x, const Tensor& fed, const SessionOptions& options) {
  return Session(y.graph(), options).prepare({{x}, {y}})({fed})[0];
}

TEST_CASE("a precision of bf16 is that of rounding each product's operands") {
  Graph g;
  const Value x = g.input("x", f32, {GENERATE(std::int64_t{20}, dynamic), 32});
  const auto rounded = [](const Value& value) { return cast(cast(value, bf16), f32); };
  Value plain = x, spelt_out = x;
  for (int layer = 0; layer < 3; ++layer) {
    const Value weights = g.constant(noise({32, 32}));
    plain = plain + relu(matmul(plain, weights));
    spelt_out = spelt_out + relu(matmul(rounded(spelt_out), rounded(weights)));
  }
  const Tensor fed = noise({20, 32}), result = result_of(plain, x, fed, rounding);
  CHECK_NOTHROW(require_close(result, result_of(spelt_out, x, fed, exact), 1e-5, "the result"));
  CHECK_THROWS(require_close(result, result_of(plain, x, fed, exact), 1e-5, "the result"));
}

TEST_CASE("a shortcut around a convolution is rounded with its input, unless that is the image") {
  Graph g;
  const Value x = g.input("x", f32, {GENERATE(std::int64_t{2}, dynamic), 5, 5, 16});
  const auto rounded = [](const Value& value) { return cast(cast(value, bf16), f32); };
  const Value kernel = g.constant(noise({3, 3, 16, 16}));
  const auto convolved = [&](const Value& images) {
    return conv2d(images, rounded(kernel), {.padding = Padding::same});
  };
  const Value first = relu(x + conv2d(x, kernel, {.padding = Padding::same}));
  const Value plain = first + conv2d(first, kernel, {.padding = Padding::same});
  const Value hidden = rounded(relu(x + convolved(rounded(x))));
  const Tensor fed = noise({2, 5, 5, 16});
  CHECK_NOTHROW(require_close(result_of(plain, x, fed, rounding),
                              result_of(hidden + convolved(hidden), x, fed, exact), 1e-5,
                              "the result"));
}

TEST_CASE("training at a precision of bf16 reaches the loss of f32") {
  Graph g({.seed = 1});
  const Value x = g.constant(noise({4, 6, 6, 16}));
  const Value y = Dense(16)(relu(Conv2D(32, {3, 3}, {.padding = Padding::same})(x)));
  const Value loss = mean(square(y - tanh(x)));
  const Effect update = Adam({.learning_rate = 1e-3}).minimize(loss);
  const auto last_loss = [&](const SessionOptions& options) {
    const Step step = Session(g, options).prepare({.fetches = {loss}, .effects = {update}});
    for (int i = 0; i < 30; ++i) step();
    return step()[0].item<float>();
  };
  CHECK(last_loss(rounding) != last_loss(exact));
  CHECK(last_loss(rounding) == Approx(last_loss(exact)).epsilon(0.02));
}

TEST_CASE("training in bf16 gives the plain steps' losses when it is cut into blocks") {
  Graph g({.seed = 1});
  const Value x = g.input("x", f32, {dynamic, dynamic, 32});
  Value h = cast(x, bf16);
  for (int layer = 0; layer < 2; ++layer) h = h + Dense(32)(gelu(Dense(48)(LayerNorm()(h))));
  const Value loss = mean(square(cast(h, f32)));
  const StepSpec spec{{x}, {loss}, {SGD({.learning_rate = 0.1}).minimize(loss)}};
  const Step cut = Session(g, exact).prepare(spec);
  const Step plain = Session(g, {.optimize = false, .device = "cpu"}).prepare(spec);
  for (std::int64_t length = 3; length < 8; ++length) {
    const Tensor fed = noise({2, length, 32});
    CHECK(cut({fed})[0].item<float>() == Approx(plain({fed})[0].item<float>()).epsilon(0.005));
  }
}

TEST_CASE("the gradient of a factorisation is never rounded") {
  Graph g;
  const Value x = g.input("x", f32, {20, 20});
  const Value slope = gradients(sum(square(inv(x))), {x})[0];
  const Tensor fed = noise({20, 20});
  CHECK(identical(result_of(slope, x, fed, rounding), result_of(slope, x, fed, exact)));
}

TEST_CASE("each product sums the codes of a dequantised value that several blocks read") {
  constexpr std::int64_t depth = 3000, columns = 4;
  Graph g;
  const Value x = g.input("x", f32, {GENERATE(std::int64_t{2}, dynamic), depth});
  const Value values = (cast(cast(x, u8), f32) - 3) * 0.5;
  const Tensor fed = uniform({2, depth}, 200, 255).cast(u8).cast(f32);
  Values products;
  Tensors expected;
  for (int i = 0; i < 2; ++i) {
    const Tensor codes = uniform({depth, columns}, 100, 127).cast(i8);
    products.push_back(matmul(values, cast(g.constant(codes), f32) * 0.25));
    // Sums in f32 would have been rounded many times.
    expected.push_back(tabulate({2, columns}, [&](const Dims& at) {
      double total = 0;
      for (std::int64_t k = 0; k < depth; ++k)
        total += (fed.data<float>()[at[0] * depth + k] - 3) *
                 codes.data<std::int8_t>()[k * columns + at[1]];
      return total / 8;
    }));
  }
  const Tensors results = Session(g, exact).prepare({{x}, products})({fed});
  for (int i = 0; i < 2; ++i) CHECK(identical(results[i], expected[i].cast(f32)));
}

}  // namespace
}  // namespace weft::testing
