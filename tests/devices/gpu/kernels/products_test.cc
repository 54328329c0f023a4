// Products and convolutions in generated kernels, and what their epilogues take in.

#include <catch2/catch.hpp>

#include <random>

#include "core/text.h"
#include "devices/gpu/kernels/comparison.h"

namespace weft::testing {
namespace {

// Small whole numbers, whose sums are exact in any order and on tensor cores.
Tensor whole(DType dtype, const Shape& shape) { return noise(i32, shape, -3, 4).cast(dtype); }

Prim times(const Prims& x) { return matmul(x[0], x[1]); }

ProgramCase convolution(DType dtype, const Shape& input, const Shape& kernel, const Window& window,
                        const std::string& path = "conv") {
  const auto build = [=](const Prims& x) {
    return Prims{conv(x[0], x[1], window), conv_input_grad(x[2], x[1], input, window),
                 conv_kernel_grad(x[0], x[2], kernel, window)};
  };
  const Shape output = window.output_shape(input, kernel[-1]);
  return {cat(dtype, input, " by ", kernel),
          {whole(dtype, input), whole(dtype, kernel), whole(dtype, output)},
          build,
          path};
}

TEST_CASE("products of any layout and dtype match the CPU", "[gpu]") {
  std::vector<ProgramCase> cases{
      {"batches that broadcast",
       {noise(i32, {2, 1, 9, 5}, -99, 99), noise(i32, {3, 9, 7}, -99, 99)},
       [](const Prims& x) {
         return Prims{matmul(transpose(x[0], {0, 1, 3, 2}), x[1])};
       },
       "matmul",
       "Panel<i32"},
      {"reversed and sliced",
       {whole(f32, {8, 12}), whole(f32, {12, 9})},
       [](const Prims& x) { return Prims{matmul(reverse(x[0], 1), narrow(x[1], 1, 1, 8))}; },
       "matmul"},
      {"a long depth in many parts",
       {whole(f32, {5, 9000}), whole(f32, {9000, 4})},
       [](const Prims& x) { return Prims{times(x) + 1}; },
       "product_finish"}};
  std::minstd_rand random(1);
  for (const DType dtype : {f32, f32, f32, f32, f32, f32, bf16, f16, f64, i8}) {
    const auto size = [&] { return int64_t(1 + random() % 40) * (random() % 2 ? 4 : 1); };
    const int64_t m = size(), k = size(), n = size();
    const bool flips_a = random() % 2, flips_b = random() % 2;
    cases.push_back({cat(dtype, Shape{m, k, n}),
                     {whole(dtype, flips_a ? Shape{k, m} : Shape{m, k}),
                      whole(dtype, flips_b ? Shape{n, k} : Shape{k, n})},
                     [=](const Prims& x) {
                       return Prims{matmul(flips_a ? transpose(x[0], {1, 0}) : x[0],
                                           flips_b ? transpose(x[1], {1, 0}) : x[1])};
                     },
                     "matmul",
                     cat("Panel<", dtype)});
    // Fewer multiprocessors make for larger tiles.
    cases.back().target = {.multiprocessors = 1 << random() % 4, .allow_tf32 = random() % 2 == 0};
  }
  compare_with_cpu(cases);
}

TEST_CASE("float32 goes to tensor cores only on request, and narrow floats always", "[gpu]") {
  const auto product = [](DType dtype, const char* core, gpu::Target target, double tolerance) {
    return ProgramCase{.name = cat(dtype, " on ", core),
                       .inputs = {noise(dtype, {64, 96}), noise(dtype, {96, 64})},
                       .build = [](const Prims& x) { return Prims{times(x)}; },
                       .kernel = "matmul",
                       .text = core,
                       .tolerance = tolerance,
                       .target = target};
  };
  compare_with_cpu({product(f32, "PlainCore", {}, 2e-5),
                    product(f32, "TensorCore", {.multiprocessors = 2, .allow_tf32 = true}, 3e-2),
                    product(bf16, "TensorCore", {.multiprocessors = 2}, 2e-5),
                    product(f16, "PlainCore", {.has_tensor_cores = false}, 2e-5)});
}

TEST_CASE("convolutions and their gradients match the CPU", "[gpu]") {
  const Window same{{3, 3}, {1, 1}, {1, 1}, {1, 1}, {1, 1}};
  const Window strided{{3, 3}, {2, 2}, {1, 1}, {0, 0}, {1, 1}};
  std::vector<ProgramCase> cases{
      convolution(i64, {2, 300, 2}, {3, 2, 3}, {{3}, {2}, {1}, {4}, {0}}),
      convolution(i64, {2, 7, 6, 4}, {2, 3, 2, 6}, {{2, 3}, {2, 1}, {3, 2}, {1, 0}, {2, 3}}),
      convolution(f64, {1, 4, 3, 5, 3}, {2, 2, 1, 1, 6},
                  {{2, 2, 1}, {1, 2, 3}, {1, 1, 1}, {1, 0, 0}, {0, 1, 0}}),
      convolution(i64, {1, 5, 1}, {2, 1, 1}, {{2}, {std::int64_t{1} << 32}, {1}, {0}, {0}}),
      convolution(f32, {2, 9, 8, 8}, {3, 3, 8, 20}, same),
      convolution(f32, {2, 8, 8, 8}, {3, 3, 4, 8}, strided),
      convolution(bf16, {2, 8, 8, 4}, {3, 3, 4, 8}, strided),
      convolution(f32, {2, 6, 6, 8}, {3, 3, 1, 8}, strided, "depthwise"),
      convolution(f16, {1, 70, 3}, {60, 1, 3}, {{60}, {1}, {1}, {2}, {0}}, "depthwise"),
      convolution(f32, {1, 9, 8, 8}, {3, 3, 8, 20}, same)};
  cases.back().target = {.multiprocessors = 1, .allow_tf32 = true};
  compare_with_cpu(cases);
}

ProgramCase fused(std::string name, const std::vector<Shape>& shapes, int launches,
                  std::function<Prims(const Prims&)> build) {
  ProgramCase subject{std::move(name), {}, std::move(build)};
  for (const Shape& shape : shapes) subject.inputs.push_back(whole(f32, shape));
  subject.launches = launches;
  return subject;
}

Prims gated(const Prims& x, int64_t gates) {
  const Prim sums = times(x) + x[2];
  const int64_t width = sums.shape()[1] / gates;
  Prim state = narrow(sums, 1, 0, width);
  for (int64_t gate = 1; gate < gates; ++gate)
    state = state * 2 - narrow(sums, 1, gate * width, width);
  return {state, -state};
}

TEST_CASE("an epilogue takes in maps, gates, transposes and concatenations", "[gpu]") {
  const Window same{{3, 3}, {1, 1}, {1, 1}, {1, 1}, {1, 1}};
  std::vector<ProgramCase> cases{
      fused("bias, residual and ReLU", {{40, 8}, {8, 24}, {24}, {40, 24}}, 1,
            [](const Prims& x) { return Prims{maximum(times(x) + x[2] + x[3], 0)}; }),
      fused("a convolution's", {{1, 5, 5, 4}, {3, 3, 4, 8}, {8}}, 1,
            [&](const Prims& x) { return Prims{conv(x[0], x[1], same) * x[2] > 0}; }),
      fused("a depthwise one's", {{1, 5, 5, 8}, {3, 3, 1, 8}, {8}}, 1,
            [&](const Prims& x) { return Prims{cast(conv(x[0], x[1], same) + x[2], f64)}; }),
      fused("a bias's gradient", {{20, 8}, {8, 12}, {20, 12}}, 2,
            [](const Prims& x) {
              const Prim masked = where(x[2] > 0, times(x), 0);
              return Prims{masked, reduce(Fn::add, masked, {0})};
            }),
      fused("sums that are needed too", {{4, 8}, {8, 4}}, 2,
            [](const Prims& x) {
              const Prim sums = times(x);
              return Prims{sums * 2, sums};
            }),
      fused("a transposed reader", {{6, 8}, {8, 6}}, 2,
            [](const Prims& x) {
              return Prims{transpose(times(x), {1, 0}) + 1};
            }),
      fused("heads side by side", {{3, 5, 4}, {3, 4, 8}}, 1,
            [](const Prims& x) {
              return Prims{reshape(transpose(times(x), {1, 0, 2}), {5, 24})};
            }),
      fused("a concatenation", {{5, 4}, {4, 8}}, 1,
            [](const Prims& x) {
              const Prim next = times(x) + 1;
              return Prims{concat({next, next * next}, 1)};
            }),
      fused("gates after many parts", {{2, 6000}, {6000, 8}, {8}}, 2,
            [](const Prims& x) { return gated(x, 2); })};
  for (const int64_t gates : {2, 3, 4}) {
    for (const int64_t rows : {1, 18}) {
      const int64_t columns = gates * (rows == 1 ? 7 : 20);
      cases.push_back(fused(cat(gates, " gates of ", rows, " rows"),
                            {{rows, 16}, {16, columns}, {columns}}, 1,
                            [=](const Prims& x) { return gated(x, gates); }));
    }
  }
  compare_with_cpu(cases);
}

}  // namespace
}  // namespace weft::testing
