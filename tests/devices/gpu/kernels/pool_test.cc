#include <catch2/catch.hpp>

#include <limits>

#include "core/text.h"
#include "devices/gpu/kernels/comparison.h"

namespace weft::testing {
namespace {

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
