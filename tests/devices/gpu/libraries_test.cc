// What goes to cuBLASLt and cuDNN, and that it comes back right.

#include "core/dims.h"
#include "devices/gpu/on_stand_in.h"

namespace weft::testing {
namespace {

// Feeds a tensor of each shape to what `build` makes.
std::map<std::string, int> check_graph(const std::vector<Shape>& shapes,
                                       const std::function<Values(const Values&)>& build,
                                       const SessionOptions& options = on_gpu) {
  Graph g;
  Values inputs;
  Tensors feeds;
  for (const Shape& shape : shapes) {
    inputs.push_back(g.input(cat("input_", inputs.size()), f32, shape));
    feeds.push_back(floats(shape));
  }
  return compare_with_cpu(g, {inputs, build(inputs)}, feeds, 1, options);
}

Values with_gradients(const Value& y, const Values& inputs) {
  Values results = gradients(sum(square(y)), inputs);
  results.push_back(y);
  return results;
}

TEST_CASE_METHOD(OnStandIn, "a product reads transposes, slices and repeats where they lie") {
  auto counts = check_graph({{5, 7}, {3, 5, 7}}, [](const Values& in) {
    const Value part = slice(in[0], {1, 1}, {3, 5});
    return Values{matmul(in[0], in[0], {.transpose_a = true}), matmul(part, in[0]),
                  matmul(in[1], in[1], {.transpose_b = true}), matmul(part, in[1]),
                  matmul(slice(in[0], {0, 2}, {5, 1}), slice(in[0], {3, 0}, {1, 7}))};
  });
  CHECK(counts["matmul"] == 5);
  CHECK(counts["kernel"] == 0);
}

TEST_CASE_METHOD(OnStandIn, "a product copies what no layout describes") {
  auto counts = check_graph({{4, 6, 3}, {3, 6, 2}}, [](const Values& in) {
    return Values{matmul(transpose(in[0], {2, 0, 1}), in[1])};
  });
  CHECK(counts["matmul"] == 1);
  CHECK(counts["kernel"] == 1);
}

TEST_CASE_METHOD(OnStandIn, "a bias is the product's epilogue, unless the product is needed too") {
  const std::vector<Shape> shapes{{4, 3}, {3, 4}, {4}};
  auto counts =
      check_graph(shapes, [](const Values& in) { return Values{matmul(in[0], in[1]) + in[2]}; });
  CHECK(counts["bias"] == 1);
  CHECK(counts["kernel"] == 0);

  CHECK(check_graph(shapes, [](const Values& in) {
          const Value product = matmul(in[0], in[1]);
          return Values{product + in[2], product};
        })["bias"] == 0);
  CHECK(check_graph(shapes, [](const Values& in) {
          return Values{matmul(in[0], in[1]) + reshape(in[2], {4, 1})};
        })["bias"] == 0);
}

TEST_CASE_METHOD(OnStandIn, "convolutions and their gradients run on cuDNN with any padding") {
  const Dims pads =
      GENERATE(Dims{0, 0, 0, 0}, Dims{0, 1, 1, 0}, Dims{3, 0, 2, 2}, Dims{1, 4, 0, 3});
  const int stride = GENERATE(1, 2), groups = GENERATE(1, 2);
  auto counts = check_graph({{2, 6, 7, 4}, {3, 2, 4 / groups, 6}}, [&](const Values& in) {
    const Attrs attrs{{"strides", Dims{1, stride, stride, 1}},
                      {"dilations", Dims{1, 1, 2, 1}},
                      {"padding", "EXPLICIT"},
                      {"explicit_paddings", joined({{0, 0}, pads, {0, 0}})}};
    return with_gradients(in[0].graph().apply("Conv2D", in, attrs)[0], in);
  });
  CHECK(counts["convolution"] == 3);
  CHECK(counts["tf32"] == 0);
}

TEST_CASE_METHOD(OnStandIn, "an average runs on cuDNN if its padding is even") {
  const int size = GENERATE(2, 3);
  auto counts = check_graph({{2, 5, 5, 3}}, [&](const Values& in) {
    const PoolOptions options{{size, size}, Size2{2, 2}, Padding::same};
    return with_gradients(avg_pool(in[0], options), in);
  });
  CHECK(counts["pool"] == (size == 3 ? 2 : 0));
}

TEST_CASE_METHOD(OnStandIn, "TF32 is used on request, and generated kernels without an algorithm") {
  const std::vector<Shape> shapes{{1, 4, 4, 2}, {2, 2, 2, 2}};
  const auto build = [](const Values& in) {
    return Values{conv2d(in[0], in[1]), matmul(in[1], in[1])};
  };
  SessionOptions hasty = on_gpu;
  hasty.allow_tf32 = true;
  CHECK(check_graph(shapes, build)["tf32"] == 0);
  CHECK(check_graph(shapes, build, hasty)["tf32"] == 2);

  configure_stand_in({.has_algorithms = false});
  auto counts = check_graph(shapes, build);
  CHECK(counts["matmul"] + counts["convolution"] == 0);
}

}  // namespace
}  // namespace weft::testing
