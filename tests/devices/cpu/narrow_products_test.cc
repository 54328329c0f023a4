// Products and convolutions of bf16 and of bytes give what those of wide numbers do.

#include <catch2/catch.hpp>

#include <random>

#include "core/tensors.h"
#include "core/text.h"
#include "devices/cpu/product/product.h"
#include "program/ir/text.h"
#include "support/elements.h"
#include "support/programs.h"

namespace weft::test {
namespace {

struct Format {
  DType first, second, sum;
};
constexpr Format brain_floats{bf16, bf16, f32}, bytes{u8, i8, i32};

class Dice {
 public:
  explicit Dice(int seed) : random_(seed) {}

  int64_t operator()(int64_t low, int64_t high) {
    return low + int64_t(random_() % (high - low + 1));
  }
  // Bytes are often at their limits. Floats are small integers, whose sums are exact in any order.
  Tensor numbers(DType dtype, const Shape& shape) {
    const int64_t low = dtype == u8 ? 0 : dtype == i8 ? -128 : -7;
    const int64_t high = is_float(dtype) ? 7 : dtype == i32 ? 99999 : low + 255;
    const Tensor tensor(i64, shape);
    for (int64_t& x : tensor.data<int64_t>())
      x = std::clamp((*this)(low - (high - low) / 4, high + (high - low) / 4), low, high);
    return tensor.cast(dtype);
  }

 private:
  std::mt19937 random_;
};

using Build = std::function<Prims(const Prims&)>;

// As it stands, unoptimised, optimised, and with a second operand that is steady.
void check_every_path(const Tensors& inputs, const Build& build, const Tensor& expected) {
  for (int path = 0; path < 4; ++path) {
    Sketch sketch(inputs, [&](const Prims& in) {
      if (path == 3) in[1].builder().mark_steady(in[1]);
      return build(in);
    });
    if (path == 1) sketch.device->specialize_plainly(sketch.program);
    if (path >= 2) {
      fuse_maps(sketch.program);
      sketch.device->specialize(sketch.program);
    }
    INFO(text_of(sketch.program));
    CHECK(identical(sketch.run().cast(f64), expected.cast(f64)));
  }
}

Prim narrow_matmul(Prim a, Prim b, DType sum) {
  Dims dims = a.dims();
  dims.back() = b.dims().back();
  return a.builder().emit(Matmul(), {a, b}, sum, dims);
}

TEST_CASE("narrow products of any layout equal wide ones") {
  Dice dice(GENERATE(Catch::Generators::range(0, 300)));
  const Format format = dice(0, 1) ? bytes : brain_floats;
  const auto size = [&](int64_t most) { return dice(1, dice(0, 2) ? 40 : most); };
  const int64_t batch = dice(0, 2) ? 0 : dice(1, 3), rows = dice(0, 3) ? size(210) : dice(1, 8);
  const int64_t depth = size(batch ? 70 : 450) * (dice(0, 1) ? 1 : 4), columns = size(150);
  // Each is part of a larger matrix, and may be transposed or reversed.
  struct Layout {
    int64_t rows, columns, margin, kind;
  };
  const Layout layouts[] = {{rows, depth, dice(0, 2) ? 0 : dice(1, 4), dice(0, 4)},
                            {depth, columns, dice(0, 2) ? 0 : dice(1, 4), dice(0, 4)}};
  const auto stored = [&](DType dtype, const Layout& layout) {
    const Dims dims = layout.kind < 2 ? Dims{layout.columns, layout.rows + layout.margin}
                                      : Dims{layout.rows, layout.columns + layout.margin};
    return dice.numbers(dtype, batch ? joined({{batch}, dims}) : dims);
  };
  const auto matrices = [&](Prim whole, const Layout& layout) {
    View view = whole.builder().view(whole);
    view.dims.back() -= layout.margin;
    view.offset += layout.margin;
    if (layout.kind < 2) {
      std::swap(view.dims.back(), view.dims.end()[-2]);
      std::swap(view.strides.back(), view.strides.end()[-2]);
    } else if (layout.kind == 2 && layout.margin > 0) {
      view.offset += view.dims.back() - 1;
      view.strides.back() = -1;
    }
    if (batch > 0 && layout.margin == 1) view.strides[0] = 0;
    return whole.builder().add_view(view, whole.dtype());
  };
  const Tensors inputs{stored(format.first, layouts[0]), stored(format.second, layouts[1])};
  const Tensor expected =
      Sketch({inputs[0].cast(f64), inputs[1].cast(f64)}, [&](const Prims& in) {
        return Prims{matmul(matrices(in[0], layouts[0]), matrices(in[1], layouts[1]))};
      }).run();
  check_every_path(
      inputs,
      [&](const Prims& in) -> Prims {
        return {
            narrow_matmul(matrices(in[0], layouts[0]), matrices(in[1], layouts[1]), format.sum)};
      },
      expected);
}

TEST_CASE("sums of bytes wrap") {
  constexpr int64_t depth = 70000;
  const Tensors inputs{Tensor(u8, {2, depth}), Tensor(i8, {depth, 20})};
  std::ranges::fill(inputs[0].data<std::uint8_t>(), 255);
  std::ranges::fill(inputs[1].data<std::int8_t>(), -128);
  const Tensor expected(i32, {2, 20});
  std::ranges::fill(expected.data<std::int32_t>(), std::int32_t(depth * 255 * -128));
  check_every_path(
      inputs, [](const Prims& in) -> Prims { return {narrow_matmul(in[0], in[1], i32)}; },
      expected);
}

TEST_CASE("narrow convolutions and their gradients equal wide ones") {
  Dice dice(GENERATE(Catch::Generators::range(0, 250)));
  const Format format = dice(0, 1) ? bytes : brain_floats;
  const int64_t rank = dice(1, 3), groups = dice(0, 1) ? 1 : dice(2, rank < 3 ? 40 : 4);
  const bool is_depthwise = groups > 5 && dice(0, 2) > 0;
  const int64_t channels = is_depthwise ? 1 : dice(1, groups > 5 ? 4 : 18),
                filters = groups * dice(1, is_depthwise ? 2
                                           : groups > 5 ? 4
                                                        : 20);
  Window window;
  Dims images{dice(1, 2)};
  for (int axis = 0; axis < rank; ++axis) {
    window.size.push_back(dice(1, rank < 3 ? 5 : 3));
    window.strides.push_back(dice(1, 3));
    window.dilations.push_back(dice(0, 2) ? 1 : dice(2, 4));
    window.pad_before.push_back(dice(0, 1) ? 0 : dice(1, 3));
    window.pad_after.push_back(dice(0, 1) ? 0 : dice(1, 3));
    images.push_back((window.size.back() - 1) * window.dilations.back() + dice(1, 18 / rank));
  }
  images.push_back(groups * channels);
  const Shape shapes[] = {images, joined({window.size, {channels, filters}}),
                          window.output_shape(images, filters)};
  for (int gives = format.first == u8 ? 2 : 0; gives < 3; ++gives) {
    INFO(cat(gives, ": ", images, " by ", shapes[1], window.strides, window.dilations,
             window.pad_before));
    const Tensors inputs{dice.numbers(format.first, shapes[gives == 0 ? 1 : 0]),
                         dice.numbers(format.second, shapes[gives == 2 ? 1 : 2])};
    const auto with_sums = [&](DType sum) {
      return [&, sum](const Prims& in) -> Prims {
        return {in[0].builder().emit(Conv{Conv::Gives(gives), window}, in, sum, shapes[gives])};
      };
    };
    check_every_path(inputs, with_sums(format.sum),
                     Sketch({inputs[0].cast(f64), inputs[1].cast(f64)}, with_sums(f64)).run());
  }
}

// Rounds a value to bytes, as ONNX does.
Prim quantized(Prim x, double step, int zero, DType dtype) {
  const int lowest = dtype == u8 ? 0 : -128;
  return cast(minimum(maximum(map(Fn::round, x / step) + zero, lowest), lowest + 255), dtype);
}

Prim dequantized(Prim bytes, double step, int zero) { return (cast(bytes, f32) - zero) * step; }

// All the scales are powers of two, so that no order of multiplying rounds differently.
TEST_CASE("narrow results come straight from the epilogue, and equal the maps'") {
  Dice dice(GENERATE(Catch::Generators::range(0, 400)));
  const Format format = std::array{bytes, bytes, brain_floats, Format{f32, f32, f32}}[dice(0, 3)];
  const bool is_deep = dice(0, 3) == 0, is_steady = dice(0, 1);
  const int64_t rows = dice(5, is_deep ? 30 : 220),
                columns = dice(5, is_deep && dice(0, 1) ? 9 : 150);
  const int64_t depth = is_deep ? dice(1600, 9000) : dice(1, 70);
  const DType residual = std::array{u8, i8, bf16, f32, DType::unknown}[dice(0, 4)];
  const DType result = std::array{u8, u8, i8, bf16, f32}[dice(0, 4)];
  const bool has_center = dice(0, 1), has_round_trip = residual != DType::unknown && dice(0, 1);
  const bool has_relu = dice(0, 1);
  const int zeros[] = {int(dice(0, 1) * dice(0, 255)), int(dice(0, 127)),
                       int(dice(0, 1) * dice(0, 127))};
  Tensors inputs{dice.numbers(format.first, {rows, depth}),
                 dice.numbers(format.second, {depth, columns}),
                 dice.numbers(format.sum, {columns}),
                 Tensor(f32, {columns}),
                 dice.numbers(f32, {columns}),
                 dice.numbers(residual == DType::unknown ? f32 : residual, {rows, columns})};
  for (float& scale : inputs[3].data<float>())
    scale = std::ldexp(float(dice(0, 3) ? 1 : -1), -int(dice(0, 4)) - (format.sum == i32 ? 10 : 0));
  if (dice(0, 3) == 0) inputs[3].data<float>()[dice(0, columns - 1)] = dice(0, 1) ? NAN : INFINITY;
  const auto build = [&](const Prims& in) -> Prims {
    if (is_steady) in[1].builder().mark_steady(in[1]);
    Prim x = narrow_matmul(in[0], in[1], format.sum);
    x = cast(has_center ? x - in[2] : x, f32) * in[3] + in[4];
    if (has_round_trip) x = dequantized(quantized(x, 0.5, zeros[0], u8), 0.25, zeros[0]);
    if (residual != DType::unknown)
      x = x + (is_float(residual) ? cast(in[5], f32) : dequantized(in[5], 0.125, zeros[1]));
    if (has_relu) x = maximum(x, 0);
    return {is_float(result) ? cast(x, result) : quantized(x, 2, zeros[2], result)};
  };
  Sketch fused(inputs, build);
  fuse_maps(fused.program);
  fused.device->specialize(fused.program);
  INFO(text_of(fused.program));
  CHECK_THAT(text_of(fused.program), !Catch::Contains("= map"));
  const auto comparable = [](const Tensor& tensor) {
    Numbers numbers = numbers_in(tensor);
    std::ranges::replace_if(
        numbers, [](double x) { return std::isnan(x); }, 0.1);
    return numbers;
  };
  CHECK(bool(comparable(fused.run()) == comparable(Sketch(inputs, build).run())));
}

TEST_CASE("a sum that is needed as f32 and as bf16 is stored as both") {
  Dice dice(GENERATE(Catch::Generators::range(0, 30)));
  const int64_t rows = dice(5, 220), depth = dice(0, 2) ? dice(1, 70) : 2000,
                columns = dice(5, 150);
  const Tensors inputs{dice.numbers(bf16, {rows, depth}), dice.numbers(bf16, {depth, columns}),
                       dice.numbers(f32, {rows, columns})};
  const Build build = [](const Prims& in) -> Prims {
    const Prim x = maximum(narrow_matmul(in[0], in[1], f32) + in[2], -300);
    return {x, cast(x, bf16)};
  };
  Sketch fused(inputs, build), plain(inputs, build);
  fuse_maps(fused.program);
  fused.device->specialize(fused.program);
  CHECK_THAT(text_of(fused.program), !Catch::Contains("= map"));
  CHECK(identical(fused.run(), plain.run()));
  CHECK(identical(fused.arguments[3], plain.arguments[3]));
}

TEST_CASE("narrow images pass between depthwise and pointwise convolutions") {
  const Format format = GENERATE(bytes, brain_floats);
  // The larger run in bands.
  const int64_t size = GENERATE(7, 150), stride = GENERATE(1, 2), channels = 75;
  const Window window{{3, 3}, {stride, stride}, {1, 1}, {1, 1}, {1, 1}};
  Dice dice(1);
  const Tensors inputs{dice.numbers(format.first, {2, size, size, 6}),
                       dice.numbers(format.second, {3, 3, 1, channels}),
                       dice.numbers(format.second, {6, channels})};
  const Build build = [&](const Prims& in) -> Prims {
    const auto narrowed = [&](Prim sums) {
      return format.sum == i32 ? quantized(cast(sums, f32), 256, 100, u8)
                               : cast(minimum(maximum(sums, 0), 300), bf16);
    };
    const Prim wide =
        narrowed(narrow_matmul(reshape(in[0], {2 * size * size, 6}), in[2], format.sum));
    const Prim images = reshape(wide, {2, size, size, channels});
    const Prim mixed =
        narrowed(in[0].builder().emit(Conv{Conv::Gives::output, window}, {images, in[1]},
                                      format.sum, window.output_shape(images.shape(), channels)));
    return {narrow_matmul(reshape(mixed, {mixed.count() / channels, channels}),
                          transpose(in[2], {1, 0}), format.sum)};
  };
  check_every_path(inputs, build, Sketch(inputs, build).run());
}

TEST_CASE("bytes that wrap, or that lie between levels, are left to a map") {
  const auto [zero, highest] = GENERATE(table<double, double>({{0, 300}, {0.5, 255}, {3, 99.5}}));
  Dice dice(1);
  const Tensors inputs{dice.numbers(u8, {9, 20}), dice.numbers(i8, {20, 33})};
  const Build build = [zero = zero, highest = highest](const Prims& in) -> Prims {
    const Prim steps = map(Fn::round, cast(narrow_matmul(in[0], in[1], i32), f32) / 256);
    return {cast(minimum(maximum(steps + zero, 0), highest), u8)};
  };
  check_every_path(inputs, build, Sketch(inputs, build).run());
}

TEST_CASE("a 3x3 convolution of bf16 may be Winograd's") {
  const Window window{{3, 3}, {1, 1}, {1, 1}, {1, 1}, {1, 1}};
  Dice dice(1);
  const Tensors inputs{dice.numbers(bf16, {2, 40, 40, 128}), dice.numbers(bf16, {3, 3, 128, 128})};
  const Build build = [&](const Prims& in) -> Prims {
    return {in[0].builder().emit(Conv{Conv::Gives::output, window}, in, f32, inputs[0].shape())};
  };
  Sketch fast(inputs, build), direct(inputs, build);
  fast.device->specialize(fast.program);
  direct.device->specialize_plainly(direct.program);
  CHECK_THAT(text_of(fast.program), Catch::Contains("winograd conv"));
  CHECK_THAT(numbers_in(fast.run()), Catch::Matchers::Approx(numbers_in(direct.run())).margin(0.1));
}

TEST_CASE("packed narrow weights can be given back") {
  Dice dice(GENERATE(Catch::Generators::range(0, 40)));
  const Shape shape{dice(1, 3), dice(1, 40), dice(1, 150)};
  const Tensor weights = dice.numbers(dice(0, 1) ? i8 : bf16, shape);
  View view = dense_view(0, weights.dtype(), shape.dims());
  if (dice(0, 1)) view.strides = {shape[1] * shape[2], 1, shape[1]};
  const Tensor packed(weights.dtype(), {cpu::packed_count(view)}), back(weights.dtype(), shape);
  const Program program{
      .buffers = {{.kind = Buffer::Kind::input}, {.kind = Buffer::Kind::input, .place = 1}}};
  const Instruction packing{Copy(), {view}, {dense_view(1, packed.dtype(), {packed.count()})}};
  const std::array arguments{weights.bytes().data(), packed.bytes().data()};
  cpu::compile_packing({program, packing, 1}).run({.arguments = arguments.data(), .threads = 1});
  cpu::unpack(view, packed.bytes().data(), back.bytes().data());
  CHECK(identical(back, weights));
}

}  // namespace
}  // namespace weft::test
