// Crops and patches.

#include <cmath>

#include "ops/nn/reference_kit.h"

namespace weft::testing {
namespace {

Tensors crops(const Tensors& in, const Attrs& attrs) {
  const Shape& images = in[0].shape();
  const Dims size = listed_in(in[3]);
  return {tabulate({in[2].count(), size[0], size[1], images[3]}, [&](const Dims& i) -> double {
    double place[2];
    for (const int axis : {0, 1}) {
      const double progress = size[axis] > 1 ? double(i[axis + 1]) / double(size[axis] - 1) : 0.5;
      const double last = double(images[axis + 1] - 1);
      place[axis] =
          last * std::lerp(at(in[1], {i[0], axis}), at(in[1], {i[0], axis + 2}), progress);
      if (place[axis] < 0 || place[axis] > last)
        return setting<float>(attrs, "extrapolation_value");
      if (setting<std::string>(attrs, "method") == "nearest") place[axis] = std::round(place[axis]);
    }
    double sum = 0;
    for_each_index({images[1], images[2]}, [&](const Dims& pixel) {
      const auto tent = [&](int axis) {
        return std::max(1 - std::abs(place[axis] - double(pixel[axis])), 0.0);
      };
      sum += tent(0) * tent(1) * at(in[0], {listed_in(in[2])[i[0]], pixel[0], pixel[1], i[3]});
    });
    return sum;
  })};
}

Tensor size_of_crops(const Tensor& dy) { return ints({dy.shape()[1], dy.shape()[2]}); }

Tensors patches(const Tensors& in, const Attrs& attrs) {
  const Dims size = setting<Dims>(attrs, "ksizes");
  const SlidingWindow window(in[0].shape().dims(), size, setting<Dims>(attrs, "strides"),
                             setting<Dims>(attrs, "rates"), attrs);
  const std::int64_t channels = in[0].shape()[3];
  const Tensor result(f64, with_entry(window.output, 3, size[1] * size[2] * channels));
  for_each_index(window.output, [&](const Dims& y) {
    window.for_each_tap(y, [&](const Dims& tap, const Dims& x) {
      element(result, with_entry(y, 3, flat_position(size, tap) * channels + y[3])) = at(in[0], x);
    });
  });
  return {result};
}

Attrs patch(const char* padding, const Dims& size, const Dims& strides, const Dims& rates) {
  return {{"padding", padding}, {"ksizes", size}, {"strides", strides}, {"rates", rates}};
}

const OpCases cases([] {
  const Tensor images = uniform({2, 4, 5, 2}), owners = ints({1, 0, 1});
  // One lies inside its image, one is flipped, and one sticks out.
  const Tensor boxes =
      values({0.1, 0.2, 0.8, 0.7, 0.9, 0.95, 0.35, 0.15, -0.2, 0.4, 0.7, 1.3}, {3, 4}).cast(f32);
  const Tensor dy = uniform({3, 3, 2, 2});
  const Attrs nearest = {{"method", "nearest"}, {"extrapolation_value", -7.0}};
  const Dims ones = {1, 1, 1, 1};
  return std::vector<OpCase>{
      {
          .op = "CropAndResize",
          .dtypes = {f32, f64, f16, i32},
          .reference = crops,
          .samples = {{{images, boxes, owners, ints({3, 4})}},
                      {{images, boxes, owners, ints({4, 2})}, nearest},
                      {{images, boxes, owners, ints({1, 1})}},
                      {{images, Tensor(f32, {0, 4}), ints({}), ints({2, 2})}}},
          .rejects = {{{images, boxes, ints({0, 2, 0}), ints({2, 2})}, {}, "box_ind 2"},
                      {{images, boxes, ints({0}), ints({2, 2})}, {}, "for 3 boxes"},
                      {{images, values({0, 0, NAN, 1}, {1, 4}).cast(f32), ints({0}), ints({2, 2})},
                       {},
                       "must be finite"}},
      },
      {
          .op = "CropAndResizeGradImage",
          .dtypes = {f32},
          .reference = [](const Tensors& in, const Attrs& attrs) -> Tensors {
            const auto forward = [&](const Tensor& x) {
              return crops({x, in[1], in[2], size_of_crops(in[0])}, attrs);
            };
            return {numeric_gradient(forward, Tensor(f64, listed_in(in[3])), {in[0]})};
          },
          .samples = {{{dy, boxes, owners, ints({2, 4, 5, 2})}, {{"T", f32}}}},
      },
      {
          .op = "CropAndResizeGradBoxes",
          .dtypes = {f32},
          .reference = [](const Tensors& in, const Attrs& attrs) -> Tensors {
            const auto forward = [&](const Tensor& corners) {
              return crops({in[1], corners, in[3], size_of_crops(in[0])}, attrs);
            };
            return {numeric_gradient(forward, in[2], {in[0]})};
          },
          .samples = {{.inputs = {dy, images, boxes, owners}, .differentiate = false},
                      {.inputs = {uniform({3, 1, 1, 2}), images, boxes, owners},
                       .differentiate = false}},
      },
      {
          .op = "ExtractImagePatches",
          .dtypes = {f32, f64, f16, i32},
          .reference = patches,
          .samples = {{{images}, patch("VALID", {1, 2, 3, 1}, {1, 2, 1, 1}, ones)},
                      {{images}, patch("SAME", {1, 3, 2, 1}, {1, 1, 2, 1}, {1, 2, 3, 1})},
                      {{uniform({0, 3, 3, 1})}, patch("SAME", {1, 2, 2, 1}, ones, ones)}},
          .rejects = {{{images}, patch("SAME", {1, 2, 2, 2}, ones, ones), "ksizes must be 1"}},
      },
  };
});

}  // namespace
}  // namespace weft::testing
