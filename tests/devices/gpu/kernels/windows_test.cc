// Products, convolutions and pooling.

#include <catch2/catch.hpp>

#include <limits>

#include "core/text.h"
#include "devices/gpu/kernels/comparison.h"

namespace weft::testing {
namespace {

ProgramCase convolution(DType dtype, const Shape& input, const Shape& kernel,
                        const Window& window) {
  const auto build = [=](const Prims& x) {
    return Prims{conv(x[0], x[1], window), conv_input_grad(x[2], x[1], input, window),
                 conv_kernel_grad(x[0], x[2], kernel, window)};
  };
  const Shape output = window.output_shape(input, kernel[-1]);
  return {cat(dtype, input, " by ", kernel),
          {noise(dtype, input, -3, 4), noise(dtype, kernel, -3, 4), noise(dtype, output, -3, 4)},
          build,
          "conv",
          "",
          1e-12};
}

ProgramCase pooling(Pooling kind, const Tensor& input, const Window& window) {
  const auto build = [=](const Prims& x) {
    return Prims{pool(kind, x[0], window), pool_grad(kind, x[0], x[1], window)};
  };
  const Shape output = window.output_shape(input.shape(), input.shape()[-1]);
  return {cat("pooling ", int(kind), " of ", input.shape(), " by ", window.size),
          {input, noise(input.dtype(), output, -9, 9)},
          build,
          "pool_gradient",
          "",
          1e-6};
}

TEST_CASE("products and convolutions match the CPU", "[gpu]") {
  compare_with_cpu({
      {"batches that broadcast",
       {noise(i32, {2, 1, 9, 5}, -99, 99), noise(i32, {3, 9, 7}, -99, 99)},
       [](const Prims& x) {
         return Prims{matmul(transpose(x[0], {0, 1, 3, 2}), x[1])};
       },
       "matmul"},
      convolution(i64, {2, 300, 2}, {3, 2, 3}, {{3}, {2}, {1}, {4}, {0}}),
      convolution(i64, {2, 7, 6, 4}, {2, 3, 2, 6}, {{2, 3}, {2, 1}, {3, 2}, {1, 0}, {2, 3}}),
      convolution(f64, {1, 4, 3, 5, 3}, {2, 2, 1, 1, 6},
                  {{2, 2, 1}, {1, 2, 3}, {1, 1, 1}, {1, 0, 0}, {0, 1, 0}}),
      convolution(i64, {1, 5, 1}, {2, 1, 1}, {{2}, {std::int64_t{1} << 32}, {1}, {0}, {0}}),
  });
}

TEST_CASE("pooling keeps the rules for ties, NaN and padding", "[gpu]") {
  constexpr float nan = std::numeric_limits<float>::quiet_NaN();
  constexpr float infinity = std::numeric_limits<float>::infinity();
  const Tensor odd = Tensor::of<float>({1, nan, nan, 2, 2, -infinity, -infinity}, {1, 7, 1});
  const Tensor ties = noise(i32, {2, 9, 8, 5}, 0, 3).cast(f32);
  const Tensor narrow = noise(f32, {1, 5, 2});
  constexpr std::int64_t huge = std::int64_t{1} << 40;
  std::vector<ProgramCase> cases{
      pooling(Pooling::max, noise(i64, {1, 4, 4, 2}), {{2, 2}, {2, 2}, {1, 1}, {0, 0}, {0, 0}})};
  for (const Pooling kind : {Pooling::max, Pooling::average}) {
    cases.push_back(pooling(kind, odd, {{2}, {1}, {1}, {3}, {1}}));
    cases.push_back(pooling(kind, narrow, {{huge + 1}, {2}, {1}, {huge / 2}, {huge / 2}}));
    cases.push_back(pooling(kind, ties, {{3, 3}, {2, 2}, {1, 1}, {1, 0}, {1, 1}}));
    cases.push_back(pooling(kind, ties, {{2, 1}, {3, 4}, {1, 1}, {0, 0}, {0, 0}}));
    cases.push_back(pooling(kind, noise(f64, {1, 3, 4, 5, 2}),
                            {{2, 2, 3}, {1, 2, 1}, {1, 1, 1}, {0, 1, 1}, {1, 0, 1}}));
  }
  compare_with_cpu(cases);
}

}  // namespace
}  // namespace weft::testing
