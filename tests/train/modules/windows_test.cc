#include "train/modules/kit.h"

namespace weft::testing {
namespace {

struct Geometry {
  std::int64_t stride, before, dilation, groups;
};

// Calls `visit` with the positions in the input, the kernel and the result of each of a
// convolution's products.
template <class Visit>
void each_product(const Dims& in, const Dims& kernel, const Dims& out, Geometry how, Visit visit) {
  const std::size_t axes = in.size() - 2;
  for (std::int64_t o = 0; o < Shape(out).count(); ++o) {
    const Dims at = coordinates(o, out);
    for (std::int64_t k = at.back(); k < Shape(kernel).count(); k += out.back()) {
      const Dims tap = coordinates(k, kernel);
      std::int64_t i = at[0];
      bool is_inside = true;
      for (std::size_t axis = 0; axis < axes; ++axis) {
        const std::int64_t place =
            at[axis + 1] * how.stride + tap[axis] * how.dilation - how.before;
        is_inside &= place >= 0 && place < in[axis + 1];
        i = i * in[axis + 1] + place;
      }
      const std::int64_t group = at.back() * how.groups / out.back();
      if (is_inside) visit(i * in.back() + group * kernel[axes] + tap[axes], k, o);
    }
  }
}

Dims around(const Dims& first, int axes, std::int64_t size, const Dims& last) {
  Dims dims = first;
  dims.insert(dims.end(), axes, size);
  dims.insert(dims.end(), last.begin(), last.end());
  return dims;
}

template <int N>
void check_convolutions(Geometry how, auto depthwise) {
  INFO(N << " axes");
  const auto all = [](std::int64_t number) { return on_each_axis<N>(number); };
  const std::int64_t span = 2 * how.dilation + 1, reach = 6 + 2 * how.before - span;
  const Dims large = around({2}, N, 6, {4}), small = around({2}, N, reach / how.stride + 1, {8});
  const Tensor wide = noise(large, f32), narrow = noise(small, f32);
  Graph g;
  const Value x = g.input("x", f32, around({dynamic}, N, 6, {4}));
  ConvND<N> down(8, all(3),
                 {.strides = all(how.stride),
                  .padding = how.before,
                  .dilations = all(how.dilation),
                  .groups = how.groups});
  ConvTransposeND<N> up(4, all(3),
                        {.strides = all(how.stride),
                         .padding = how.before,
                         .dilations = all(how.dilation),
                         .output_padding = all(reach % how.stride),
                         .groups = how.groups});
  DepthwiseConvND<N> apart(all(3), {.strides = all(how.stride),
                                    .padding = how.before,
                                    .dilations = all(how.dilation),
                                    .multiplier = 2});
  const Value y = down(x), z = g.input("z", f32, y.shape()), back = up(z), alone = apart(x);
  CHECK(back.shape() == x.shape());
  const Value by_function = depthwise(x, reshape(apart.kernel(), around({}, N, 3, {4, 2})),
                                      {all(how.stride), how.before, all(how.dilation)}, here());
  Session session(g);
  const Tensors got =
      session.run({.feeds = {{x, wide}, {z, narrow}}, .fetches = {y, back, alone, by_function}});

  const Numbers in = numbers_in(wide), out = numbers_in(narrow);
  const Numbers forward = fetch(session, down.kernel()), backward = fetch(session, up.kernel()),
                own = fetch(session, apart.kernel());
  Numbers convolved(out.size()), spread(in.size()), separate(out.size());
  each_product(large, down.kernel().shape().dims(), small, how, [&](int i, int k, int o) {
    convolved[o] += in[i] * forward[k];
    spread[i] += out[o] * backward[k];
  });
  how.groups = 4;
  each_product(large, apart.kernel().shape().dims(), small, how,
               [&](int i, int k, int o) { separate[o] += in[i] * own[k]; });
  CHECK_THAT(numbers_in(got[0]), near(convolved, 1e-4));
  CHECK_THAT(numbers_in(got[1]), near(spread, 1e-4));
  CHECK_THAT(numbers_in(got[2]), near(separate, 1e-4));
  CHECK_THAT(numbers_in(got[3]), near(separate, 1e-4));
}

TEST_CASE("plain, transposed and depthwise convolutions are their sums, in 1 to 3 dimensions") {
  const Geometry how = GENERATE(Geometry{1, 0, 1, 1}, Geometry{2, 1, 1, 2}, Geometry{1, 1, 2, 1});
  check_convolutions<1>(how, depthwise_conv1d);
  check_convolutions<2>(how, depthwise_conv2d);
  check_convolutions<3>(how, depthwise_conv3d);
}

TEST_CASE("a transposed convolution has gradients, and takes sizes that are not known") {
  const auto enlarged = [](const Values& in) {
    return conv_transpose2d(in[0], in[1], {.strides = {2, 2}, .padding = Padding::same});
  };
  CHECK(check_gradients(enlarged, {noise({1, 2, 3, 2}), noise({3, 3, 1, 2})}).passed);
  Graph g;
  const Value x = g.input("x", f64, {dynamic, dynamic, 3, 2});
  const Value y = enlarged({x, g.constant(noise({3, 3, 1, 2}))});
  CHECK(y.shape() == Shape{dynamic, dynamic, 6, 1});
  CHECK(Session(g).run({.feeds = {{x, noise({2, 5, 3, 2})}}, .fetches = {y}})[0].shape() ==
        Shape{2, 10, 6, 1});
}

TEST_CASE("padding neither wins a pool nor counts in its average") {
  Graph g;
  const Value line = literal(g, {-1, -2, -6, -4}, {1, 4, 1});
  const Value volume = reshape(line, {1, 1, 1, 4, 1});
  const WindowPadding last_axis{0, 0, 1};
  CHECK(numbers_of(max_pool1d(line)) == Numbers{-1, -4});
  CHECK(numbers_of(max_pool1d(line, {.padding = 1})) == Numbers{-1, -2, -4});
  CHECK(numbers_of(avg_pool1d(line, {.padding = 1})) == Numbers{-1, -4, -4});
  CHECK(numbers_of(avg_pool1d(line, {.padding = {{1, 0}}})) == Numbers{-1, -4});
  CHECK(numbers_of(max_pool3d(volume, {.window = {1, 1, 2}, .padding = last_axis})) ==
        Numbers{-1, -2, -4});
  CHECK(numbers_of(avg_pool3d(volume, {.window = {1, 1, 2}, .padding = last_axis})) ==
        Numbers{-1, -4, -4});
  CHECK(numbers_of(global_max_pool(volume)) == Numbers{-1});
  CHECK(numbers_of(global_avg_pool(line)) == Numbers{-3.25});
}

TEST_CASE("upsampling repeats each position") {
  Graph g;
  CHECK(numbers_of(upsample_nearest(literal(g, {1, 2, 3, 4}, {1, 1, 2, 2}))) ==
        Numbers{1, 2, 1, 2, 3, 4, 3, 4, 1, 2, 1, 2, 3, 4, 3, 4});
  CHECK(upsample_nearest(g.input("x", f32, {dynamic, 2, 3, 4}), {3, 1}).shape() ==
        Shape{dynamic, 6, 3, 4});
}

TEST_CASE("windows that do not fit are refused at the caller's line") {
  Graph g;
  const Value x = g.input("x", f32, {dynamic, 4, 4, 2}), k = g.input("k", f32, {3, 3, 2, 2});
  CHECK_THROWS_WITH(conv1d(x, k), Contains("windows_test.cc") && Contains("rank 3"));
  CHECK_THROWS_WITH(conv2d(x, k, {.padding = -1}), Contains("cannot be -1"));
  CHECK_THROWS_WITH(conv2d(x, k, {.padding = {1, 1, 1}}), Contains("3 axes"));
  CHECK_THROWS_WITH(conv_transpose2d(x, k, {.strides = {0, 1}}), Contains("positive"));
  CHECK_THROWS_WITH(conv_transpose2d(x, k, {.output_padding = {1, 1}}), Contains("stride"));
  CHECK_THROWS_WITH(conv_transpose2d(x, k, {.padding = 9}), Contains("positions"));
  CHECK_THROWS_WITH(conv_transpose2d(x, k, {.groups = 3}), Contains("3 groups"));
  CHECK_THROWS_WITH(avg_pool(x, {.padding = 2}), Contains("smaller than the window"));
  CHECK_THROWS_WITH(upsample_nearest(x, 0), Contains("positive"));
  CHECK_THROWS_WITH(DepthwiseConv2D({3, 3}, {.multiplier = 0})(x), Contains("size of 0"));
}

}  // namespace
}  // namespace weft::testing
