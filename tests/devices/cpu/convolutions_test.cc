#include <catch2/catch.hpp>

#include <random>

#include "core/tensors.h"
#include "core/text.h"
#include "program/ir/text.h"
#include "support/elements.h"
#include "support/programs.h"

namespace weft::test {
namespace {

TEST_CASE("random convolutions and their gradients equal the plain loops'") {
  std::mt19937 random(GENERATE(Catch::Generators::range(0, 300)));
  const auto pick = [&](int64_t low, int64_t high) {
    return low + int64_t(random() % (high - low + 1));
  };
  const int64_t rank = pick(1, 3), groups = pick(0, 1) ? 1 : pick(2, rank < 3 ? 70 : 4);
  const bool is_depthwise = groups > 5 && pick(0, 2) > 0;
  const int64_t channels = is_depthwise ? 1 : pick(1, groups > 5 ? 4 : 18),
                filters = is_depthwise ? 1 : pick(1, groups > 5 ? 4 : 18);
  Window window;
  Dims images{pick(1, 2)};
  for (int axis = 0; axis < rank; ++axis) {
    window.size.push_back(pick(1, rank < 3 ? 5 : 3));
    window.strides.push_back(pick(1, 3));
    window.dilations.push_back(pick(0, 2) ? 1 : pick(2, 4));
    window.pad_before.push_back(pick(0, 3));
    window.pad_after.push_back(pick(0, 3));
    images.push_back((window.size.back() - 1) * window.dilations.back() + pick(1, 18 / rank));
  }
  images.push_back(groups * channels);
  const DType dtype = pick(0, 3) ? f32 : f64;
  // Small integers, so that every order of summing gives the same.
  const auto numbers = [&](const Shape& shape) {
    const Tensor tensor(i64, shape);
    for (int64_t& element : tensor.data<int64_t>()) element = pick(-3, 3);
    return tensor.cast(dtype);
  };
  const Tensors inputs{numbers(images),
                       numbers(joined({window.size, {channels, groups * filters}})),
                       numbers(window.output_shape(images, groups * filters))};
  for (int gives = 0; gives < 3; ++gives) {
    INFO(cat(gives, ": ", images, " by ", inputs[1].shape(), window.strides, window.dilations,
             window.pad_before));
    const auto build = [&](const Prims& in) -> Prims {
      if (gives == 0) return {conv(in[0], in[1], window) + in[2]};
      if (gives == 1) return {conv_input_grad(in[2], in[1], in[0].shape(), window) + in[0]};
      return {conv_kernel_grad(in[0], in[2], in[1].shape(), window)};
    };
    const Tensor expected = Sketch(inputs, build).run().cast(i64);
    Sketch plain(inputs, build), fused(inputs, build);
    plain.device->specialize_plainly(plain.program);
    CHECK(identical(plain.run().cast(i64), expected));
    fused.device->specialize(fused.program);
    CHECK(identical(fused.run().cast(i64), expected));
  }
}

TEST_CASE("a wide image of few channels is convolved as the plain loops do it") {
  const int64_t channels = GENERATE(1, 3, 7, 13), dilation = GENERATE(1, 2);
  const Window window{{3, 5}, {2, 1}, {1, dilation}, {1, 3}, {2, 2}};
  std::mt19937 random(1);
  const Tensors inputs{Tensor(f32, {2, 6, 91, channels}), Tensor(f32, {3, 5, 1, channels})};
  for (const Tensor& input : inputs) {
    for (float& element : input.data<float>()) element = float(random() % 7) - 3;
  }
  const auto build = [&](const Prims& in) -> Prims { return {conv(in[0], in[1], window) + 1}; };
  Sketch fast(inputs, build);
  fast.device->specialize(fast.program);
  CHECK_THAT(text_of(fast.program), Catch::Contains("depthwise conv"));
  CHECK(numbers_in(fast.run()) == numbers_in(Sketch(inputs, build).run()));
}

TEST_CASE("groups that share a vector keep to their own channels") {
  const int64_t group = GENERATE(2, 4, 8), stride = GENERATE(1, 2), width = GENERATE(3, 13, 20);
  const Window window{{3, 2}, {1, stride}, {2, 1}, {1, 1}, {1, 0}};
  std::mt19937 random(1);
  const Tensors inputs{Tensor(f32, {2, 6, width, 48}), Tensor(f32, {3, 2, group, 48})};
  for (const Tensor& input : inputs) {
    for (float& element : input.data<float>()) element = float(random() % 7) + 1;
  }
  inputs[0].data<float>()[100] = INFINITY;
  const auto build = [&](const Prims& in) -> Prims { return {conv(in[0], in[1], window) + 1}; };
  Sketch fast(inputs, build);
  fast.device->specialize(fast.program);
  CHECK(numbers_in(fast.run()) == numbers_in(Sketch(inputs, build).run()));
}

TEST_CASE("a 3x3 depthwise convolution is right at every edge") {
  const int64_t stride = GENERATE(1, 2), before = GENERATE(0, 1), after = GENERATE(0, 1, 2);
  const int64_t width = GENERATE(3, 4, 9);
  const Window window{{3, 3}, {stride, stride}, {1, 1}, {after, before}, {before, after}};
  std::mt19937 random(1);
  const Tensors inputs{Tensor(f32, {2, 5, width, 21}), Tensor(f32, {3, 3, 1, 21}),
                       Tensor(f32, {21})};
  for (const Tensor& input : inputs) {
    for (float& element : input.data<float>()) element = float(random() % 7) - 3;
  }
  const auto build = [&](const Prims& in) -> Prims {
    return {maximum((conv(in[0], in[1], window) - in[2]) * in[2] + in[2], -9)};
  };
  Sketch fast(inputs, build);
  fuse_maps(fast.program);
  fast.device->specialize(fast.program);
  CHECK(numbers_in(fast.run()) == numbers_in(Sketch(inputs, build).run()));
}

TEST_CASE("a large kernel for a small image is not kept as Winograd's points") {
  const auto [channels, filters] = GENERATE(table<int, int>({{256, 256}, {301, 219}}));
  const Window window{{3, 3}, {1, 1}, {1, 1}, {1, 1}, {1, 1}};
  std::mt19937 random(1);
  const Tensors inputs{Tensor(f32, {1, 14, 15, channels}), Tensor(f32, {3, 3, channels, filters})};
  for (const Tensor& input : inputs) {
    for (float& element : input.data<float>()) element = float(random() % 7) - 3;
  }
  const auto build = [&](const Prims& in) -> Prims { return {conv(in[0], in[1], window)}; };
  Sketch fast(inputs, build);
  fast.device->specialize(fast.program);
  CHECK_THAT(text_of(fast.program), Catch::Contains("winograd conv"));
  CHECK(std::ranges::max(fast.program.buffers, {}, &Buffer::bytes).bytes <
        3 * inputs[1].bytes().size());
  CHECK_THAT(numbers_in(fast.run()),
             Catch::Matchers::Approx(numbers_in(Sketch(inputs, build).run())).margin(0.05));
}

TEST_CASE("a volume's convolution by planes equals the plain loops'") {
  const Window window{{3, 3, 3}, {GENERATE(1, 2), 1, 1}, {1, 1, 1}, {1, 1, 0}, {1, 1, 0}};
  std::mt19937 random(1);
  const Tensors inputs{Tensor(f32, {2, 5, 20, 22, 16}), Tensor(f32, {3, 3, 3, 16, 32})};
  for (const Tensor& input : inputs) {
    for (float& element : input.data<float>()) element = float(random() % 7) - 3;
  }
  const auto build = [&](const Prims& in) -> Prims { return {conv(in[0], in[1], window)}; };
  Sketch fast(inputs, build);
  fast.device->specialize(fast.program);
  CHECK_THAT(text_of(fast.program), Catch::Contains("winograd conv"));
  CHECK_THAT(numbers_in(fast.run()),
             Catch::Matchers::Approx(numbers_in(Sketch(inputs, build).run())).margin(0.01));
}

}  // namespace
}  // namespace weft::test
