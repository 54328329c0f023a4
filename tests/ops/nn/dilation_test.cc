#include "ops/nn/reference_kit.h"

namespace weft::testing {
namespace {

Tensors dilated(const Tensors& in, const Attrs& attrs) {
  const SlidingWindow window(in[0].shape().dims(), {1, in[1].shape()[0], in[1].shape()[1], 1},
                             setting<Dims>(attrs, "strides"), setting<Dims>(attrs, "rates"), attrs);
  return {tabulate(window.output, [&](const Dims& y) {
    double greatest = -1e300;
    window.for_each_tap(y, [&](const Dims& tap, const Dims& x) {
      greatest = std::max(greatest, at(in[0], x) + at(in[1], {tap[1], tap[2], y[3]}));
    });
    return greatest;
  })};
}

Reference gradient_by(int input) {
  return [=](const Tensors& in, const Attrs& attrs) -> Tensors {
    const auto forward = [&](const Tensor& x) {
      return dilated(input == 0 ? Tensors{x, in[1]} : Tensors{in[0], x}, attrs);
    };
    return {numeric_gradient(forward, in[input], {in[2]}, 1e-4)};
  };
}

const OpCases cases([] {
  const Tensor images = uniform({2, 4, 5, 2}, -9, 9), filter = uniform({3, 2, 2});
  const Tensor dy = uniform({2, 2, 5, 2});
  const Attrs same = {
      {"strides", Dims{1, 2, 1, 1}}, {"rates", Dims{1, 1, 2, 1}}, {"padding", "SAME"}};
  const Attrs valid = {{"strides", Dims(4, 1)}, {"rates", Dims(4, 1)}, {"padding", "VALID"}};
  return std::vector<OpCase>{
      {
          .op = "Dilation2D",
          .dtypes = {f32, f64, f16, i32},
          .reference = dilated,
          .samples = {{{images, filter}, same},
                      {{images, filter}, valid},
                      {{images, uniform({6, 9, 2})}, same},
                      {{uniform({0, 4, 5, 2}), filter}, same}},
          .rejects = {{{images, uniform({2, 2, 3})}, same, "2 channels but the filter has 3"},
                      {{images, uniform({0, 2, 2})}, same, "must not be empty"}},
      },
      {
          .op = "Dilation2DBackpropInput",
          .dtypes = {f32, f64},
          .reference = gradient_by(0),
          .samples = {{{images, filter, dy}, same},
                      {{ints({5, 5, 5}, {1, 1, 3, 1}), ints({0, 0}, {1, 2, 1}),
                        ints({1, 2}, {1, 1, 2, 1})},
                       valid,
                       {ints({1, 2, 0}, {1, 1, 3, 1})}}},
          .rejects = {{{images, filter, dy}, valid, "out_backprop"}},
      },
      {
          .op = "Dilation2DBackpropFilter",
          .dtypes = {f32, f64},
          .reference = gradient_by(1),
          .samples = {{{images, filter, dy}, same}},
      },
  };
});

}  // namespace
}  // namespace weft::testing
