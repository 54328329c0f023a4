// A network with its channels first must become the program that it is with them last.

#include <catch2/catch.hpp>

#include <random>

#include "program/ir/text.h"
#include "support/elements.h"
#include "support/programs.h"

namespace weft::test {
namespace {

// Small integers, so that sums are exact in any order.
Tensor integers(const Shape& shape) {
  Tensor tensor(f32, shape);
  std::minstd_rand random(shape.count());
  for (float& element : tensor.data<float>()) element = float(random() % 5) - 2;
  return tensor;
}

Window square(int64_t size, int64_t stride = 1) {
  return {{size, size}, {stride, stride}, {1, 1}, {size / 2, size / 2}, {size / 2, size / 2}};
}

// Layers on images of either kind, spelt as a model of that kind would spell them.
class Layers {
 public:
  Layers(Prim weights, bool channels_first) : weights_(weights), is_first_(channels_first) {}

  int channels() const { return is_first_ ? 1 : 3; }
  int height() const { return is_first_ ? 2 : 1; }
  Prim to_last(Prim x) const { return move_axis(x, channels(), 3); }
  Prim from_last(Prim x) const { return move_axis(x, 3, channels()); }
  Dims on_axes(int64_t batch, int64_t pixels, int64_t depth) const {
    return is_first_ ? Dims{batch, depth, pixels, pixels} : Dims{batch, pixels, pixels, depth};
  }

  Prim weights(const Shape& shape) const {
    return reshape(narrow(weights_, 0, 0, shape.count()), shape);
  }
  Prim per_channel(Prim x) const {
    const int64_t count = x.shape()[channels()];
    return weights(is_first_ ? Shape{count, 1, 1} : Shape{count});
  }

  Prim convolved(Prim x, int64_t size, int64_t filters, int64_t groups = 1) const {
    const Prim kernel = weights({size, size, x.shape()[channels()] / groups, filters});
    return from_last(conv(to_last(x), kernel, square(size)));
  }
  Prim normalized(Prim x) const { return (x - per_channel(x)) * per_channel(x) + per_channel(x); }
  Prim pooled(Prim x) const { return from_last(pool(Pooling::max, to_last(x), square(3, 2))); }
  Prim summed(Prim x) const { return reduce(Fn::add, x, {height(), height() + 1}, true); }

  Prim grouped(Prim x, int64_t groups) const {
    Dims dims = x.dims();
    dims[channels()] /= groups;
    dims.insert(dims.begin() + channels(), groups);
    return reshape(x, dims);
  }
  Prim shuffled(Prim x) const {
    return reshape(move_axis(grouped(x, 2), channels(), channels() + 1), x.shape());
  }
  Prim centered_in_groups(Prim x) const {
    const Prim groups =
        is_first_ ? reshape(x, {x.shape()[0], 4, x.count() / x.shape()[0] / 4}) : grouped(x, 4);
    const Prim totals = reduce(Fn::max, groups, is_first_ ? Dims{2} : Dims{1, 2, 4}, true);
    return reshape(groups - totals, x.shape());
  }

 private:
  Prim weights_;
  bool is_first_;
};

using Network = std::function<Prim(const Layers& layers, Prim x)>;

// How a view's elements are split into axes makes no difference to a map or a copy.
std::string optimized_text(Sketch& sketch) {
  fuse_maps(sketch.program);
  sketch.device->specialize(sketch.program);
  Program program = sketch.program;
  for (Instruction& instruction : program.instructions) {
    const bool is_copy = std::holds_alternative<Copy>(instruction.primitive);
    for (std::size_t i = 0; is_copy && i < instruction.results.size(); ++i)
      collapse_together(instruction.operands[i], instruction.results[i]);
    for (auto* views : {&instruction.operands, &instruction.results}) {
      for (View& view : *views) view = is_copy ? view : collapsed(view);
    }
  }
  return '\n' + text_of(program);
}

// Both take and give their channels last, so that not even their ends differ.
std::string common_text(const Network& network) {
  const auto sketch = [&](bool channels_first) {
    return Sketch({integers({2, 6, 6, 8}), integers({4096})}, [&](const Prims& in) -> Prims {
      const Layers layers(in[1], channels_first);
      return {layers.to_last(network(layers, layers.convolved(layers.from_last(in[0]), 1, 16)))};
    });
  };
  Sketch first = sketch(true), last = sketch(false);
  const std::string text = optimized_text(first);
  CHECK(text == optimized_text(last));
  CHECK(numbers_in(first.run()) == numbers_in(last.run()));
  return text;
}

TEST_CASE("a channels-first residual block takes its epilogues") {
  const std::string text = common_text([](const Layers& layers, Prim x) {
    const Prim inner = maximum(layers.normalized(layers.convolved(x, 3, 8)), 0);
    const Prim outer = layers.convolved(inner, 1, 16);
    return layers.pooled(maximum(outer + layers.per_channel(outer) + x, 0));
  });
  CHECK_THAT(text, Catch::Contains("+center+scale+bias+clamp") &&
                       Catch::Contains("+bias+residual+clamp") && !Catch::Contains("map"));
}

TEST_CASE("layers between convolutions are the same with their channels first") {
  const auto between = [](const Network& layer) {
    common_text(
        [&](const Layers& layers, Prim x) { return layers.convolved(layer(layers, x), 1, 8); });
  };
  SECTION("depthwise, with squeeze and excitation") {
    between([](const Layers& layers, Prim x) {
      x = minimum(maximum(layers.convolved(x, 3, 16, 16), 0), 6);
      return x * sigmoid(layers.convolved(layers.summed(x), 1, 16));
    });
  }
  SECTION("split, concatenation and shuffle") {
    between([](const Layers& layers, Prim x) {
      const int axis = layers.channels();
      const Prim branch = layers.convolved(narrow(x, axis, 8, 8), 3, 8);
      return layers.shuffled(concat({narrow(x, axis, 0, 8), branch}, axis));
    });
  }
  SECTION("padding") {
    between([](const Layers& layers, Prim x) {
      return narrow(pad(x, layers.on_axes(0, 1, 0), layers.on_axes(0, 2, 0), 0), 0, 1, 1);
    });
  }
  SECTION("the gradient of a slice") {
    between([](const Layers& layers, Prim x) {
      const Prim zeros = full(x.builder(), f32, layers.on_axes(2, 12, 16), 0);
      return update_slice(zeros, x, Dims(4), layers.on_axes(1, 2, 1));
    });
  }
  SECTION("instance norm") {
    between([](const Layers& layers, Prim x) { return layers.normalized(x - layers.summed(x)); });
  }
  SECTION("group norm") {
    between([](const Layers& layers, Prim x) {
      return layers.normalized(layers.centered_in_groups(x));
    });
  }
  SECTION("a norm over the channels") {
    between([](const Layers& layers, Prim x) {
      return x - reduce(Fn::add, x, {layers.channels()}, true);
    });
  }
  SECTION("rows that are gathered and accumulated") {
    between([](const Layers& layers, Prim x) {
      const Prim rows = iota(x.builder(), i64, {12}) / 2;
      return scan(Fn::add, gather(x, rows, layers.height()), layers.height());
    });
  }
}

TEST_CASE("a channels-first network is transposed at its ends") {
  Sketch sketch({Tensor(f32, {2, 4, 6, 6}), Tensor(f32, {4096})}, [](const Prims& in) -> Prims {
    const Layers layers(in[1], true);
    return {layers.pooled(tanh(layers.convolved(in[0], 3, 8)))};
  });
  CHECK('\n' + text_of(sketch.program) == R"(
t0[2,6,6,4] = copy (in0[2,6,6,4]{144,6,1,36})
t1[2,6,6,8] = conv (t0[2,6,6,4], in1[3,3,4,8])
t2[2,6,6,8] = map tanh (t1[2,6,6,8])
t3[2,3,3,8] = pool (t2[2,6,6,8])
out0[2,8,3,3] = copy (t3[2,8,3,3]{72,1,24,8})
)");
}

TEST_CASE("what is no image stays row-major, as a kernel's gradient does") {
  Sketch sketch({Tensor(f32, {2, 6, 6, 4})}, [](const Prims& in) -> Prims {
    const Prim image = pool(Pooling::max, in[0], square(3));
    return {-transpose(conv_kernel_grad(image, image, {3, 3, 4, 4}, square(3)), {3, 2, 0, 1})};
  });
  CHECK_THAT(text_of(sketch.program), Catch::EndsWith(R"(
t2[4,4,3,3] = map neg (t1[4,4,3,3]{1,4,48,16})
out0[4,4,3,3] = copy (t2[4,4,3,3])
)"));
}

// Any function that chooses a layout, on any axes.
Prim random_step(Prim x, std::minstd_rand& random) {
  const auto any_axis = [&] { return int(random() % x.rank()); };
  const int axis = any_axis();
  const int64_t size = x.shape()[axis];
  Dims dims = x.dims(), margins(x.rank());
  margins[axis] = 1;
  switch (random() % (x.count() > 2000 ? 8 : 12)) {
    case 0: return move_axis(x, axis, any_axis());
    case 1: return x - reduce(Fn::max, x, {axis, any_axis()}, true);
    case 2: return maximum(x, reverse(x, axis)) + iota(x.builder(), f32, x.shape(), any_axis());
    case 3: return scan(Fn::max, x, axis);
    case 4: return update_slice(x, -narrow(x, axis, size - 1, 1), Dims(x.rank()));
    case 5:
      dims[axis] = size % 2 == 0 ? size / 2 : size;
      dims.insert(dims.begin() + axis + int(random() % 2), size / dims[axis]);
      return reshape(x, dims);
    case 6:
      if (axis == 0) return x;
      dims[axis - 1] *= size;
      dims.erase(dims.begin() + axis);
      return reshape(x, dims);
    case 7: std::swap(dims[axis], dims[any_axis()]); return reshape(x, dims);
    case 8: return concat({x, -x}, axis);
    case 9: return pad(x, margins, margins, 7);
    case 10: return gather(x, reshape(iota(x.builder(), i64, {6}) % size, {2, 3}), axis);
    default: return x.rank() > 2 ? reduce(Fn::min, x, {axis}) : x;
  }
}

TEST_CASE("layouts change no value") {
  const int seed = GENERATE(Catch::Generators::range(1, 500));
  const auto result = [&](bool is_image) {
    Sketch sketch({integers({2, 3, 4, 6})}, [&](const Prims& in) -> Prims {
      if (is_image) in[0].builder().mark_image(in[0]);
      std::minstd_rand random(seed);
      Prim x = move_axis(in[0], 3, 1);
      for (int step = 0; step < 8; ++step) x = random_step(x, random);
      return {x};
    });
    fuse_maps(sketch.program);
    const Tensor output = sketch.run();
    return std::pair(output.shape().dims(), numbers_in(output));
  };
  INFO("seed " << seed);
  REQUIRE(result(true) == result(false));
}

}  // namespace
}  // namespace weft::test
