// Filtered resizing, projective transforms, and the convolutions that resize and pad their input.

#include <cmath>
#include <numbers>

#include "ops/nn/reference_kit.h"

namespace weft::testing {
namespace {

using std::int64_t;

// Mitchell and Netravali's family.
double cubic(double b, double c, double x) {
  if (x >= 2) return 0;
  return x < 1 ? (12 - 9 * b - 6 * c) * x * x * x + (12 * b + 6 * c - 18) * x * x + 6 - 2 * b
               : (-b - 6 * c) * x * x * x + (6 * b + 30 * c) * x * x - (12 * b + 48 * c) * x +
                     8 * b + 24 * c;
}

// Up to a factor.
double filter_at(const std::string& name, double x) {
  if (name == "triangle") return std::max(1 - x, 0.0);
  if (name == "box") return x < 0.5;
  if (name == "gaussian") return x < 1.5 ? std::exp(-x * x / 0.5) : 0;
  if (name == "keyscubic") return cubic(0, 0.5, x);
  if (name == "mitchellcubic") return cubic(1.0 / 3, 1.0 / 3, x);
  const double lobes = name.back() - '0', angle = std::numbers::pi * x;
  return x < lobes ? std::sin(angle) * std::sin(angle / lobes) / (angle * angle) : 0;
}

Tensors scaled(const Tensors& in, const Attrs& attrs) {
  const Shape& from = in[0].shape();
  const Dims size = listed_in(in[1]);
  return {tabulate({from[0], size[0], size[1], from[3]}, [&](const Dims& i) {
    double sum = 0, total = 0;
    for_each_index({from[1], from[2]}, [&](const Dims& pixel) {
      double weight = 1;
      for (const int axis : {0, 1}) {
        const double scale = at(in[2], {axis});
        const double center = (double(i[axis + 1]) + 0.5 - at(in[3], {axis})) / scale;
        const double shrink = setting(attrs, "antialias", true) ? std::min(scale, 1.0) : 1;
        weight *= filter_at(setting<std::string>(attrs, "kernel_type", "lanczos3"),
                            std::abs(double(pixel[axis]) + 0.5 - center) * shrink);
        if (center < 0 || center > double(from[axis + 1])) weight = 0;
      }
      sum += weight * at(in[0], {i[0], pixel[0], pixel[1], i[3]});
      total += weight;
    });
    return total == 0 ? 0 : sum / total;
  })};
}

Tensors projected(const Tensors& in, const Attrs& attrs) {
  const Shape& from = in[0].shape();
  const Dims size = listed_in(in[2]);
  const double fill = in.size() > 3 ? at(in[3], {}) : 0;
  return {tabulate({from[0], size[0], size[1], from[3]}, [&](const Dims& i) {
    const auto line = [&](int first, double last) {
      const int64_t row = i[0] % in[1].shape()[0];
      return at(in[1], {row, first}) * double(i[2]) + at(in[1], {row, first + 1}) * double(i[1]) +
             (last == 1 ? 1 : at(in[1], {row, first + 2}));
    };
    double x = line(0, 0) / line(6, 1), y = line(3, 0) / line(6, 1), sum = fill;
    if (setting<std::string>(attrs, "interpolation") == "NEAREST")
      x = std::round(x), y = std::round(y);
    for_each_index({from[1], from[2]}, [&](const Dims& pixel) {
      const auto tent = [](double distance) { return std::max(1 - std::abs(distance), 0.0); };
      sum += tent(y - double(pixel[0])) * tent(x - double(pixel[1])) *
             (at(in[0], {i[0], pixel[0], pixel[1], i[3]}) - fill);
    });
    return sum;
  })};
}

Tensors padded_convolution(const Tensors& in, const Attrs& attrs) {
  const Tensor &filter = in.back(), &paddings = in[in.size() - 2];
  const Shape& from = in[0].shape();
  const Dims size = in.size() > 3 ? listed_in(in[1]) : Dims{from[1], from[2]};
  const int edge = setting<std::string>(attrs, "mode") == "SYMMETRIC";
  const int corner = setting<bool>(attrs, "resize_align_corners");
  const auto margin = [&](int axis, int side) { return int64_t(at(paddings, {axis + 1, side})); };
  const auto share = [&](int axis, int64_t padded, int64_t pixel) {
    int64_t j = padded - margin(axis, 0);
    j = j < 0 ? -j - edge : j >= size[axis] ? 2 * size[axis] - 2 + edge - j : j;
    const double place = double(j * (from[axis + 1] - corner)) / double(size[axis] - corner);
    return std::max(1 - std::abs(std::min(place, double(from[axis + 1] - 1)) - double(pixel)), 0.0);
  };
  const SlidingWindow window(
      {from[0], size[0] + margin(0, 0) + margin(0, 1), size[1] + margin(1, 0) + margin(1, 1), 1},
      {1, filter.shape()[0], filter.shape()[1], 1}, setting<Dims>(attrs, "strides"), Dims(4, 1),
      attrs);
  return {tabulate(with_entry(window.output, 3, filter.shape()[3]), [&](const Dims& y) {
    double sum = 0;
    window.for_each_tap(with_entry(y, 3, 0), [&](const Dims& tap, const Dims& x) {
      for_each_index({from[1], from[2], from[3]}, [&](const Dims& p) {
        sum += share(0, x[1], p[0]) * share(1, x[2], p[1]) * at(in[0], {y[0], p[0], p[1], p[2]}) *
               at(filter, {tap[1], tap[2], p[2], y[3]});
      });
    });
    return sum;
  })};
}

OpCase scaling_row(const Tensor& images, const Tensor& scale, const Tensor& shift) {
  OpCase row{
      .op = "ScaleAndTranslate",
      .dtypes = {f32, i32},
      .reference = scaled,
      .samples = {{{uniform({1, 14, 4, 1}), ints({3, 7}), scale, shift}},
                  {{uniform({1, 40, 2, 1}), ints({3, 3}), Tensor::of<float>({0.07, 1}), shift}}},
      .rejects = {{{images, ints({2, 2}), Tensor::of<float>({1, 0}), shift},
                   {},
                   "must be positive"},
                  {{images, ints({2, 2}), scale, Tensor::of<float>({1})}, {}, "translation"}},
      .tolerance = 5,
  };
  for (const char* name :
       {"lanczos1", "lanczos5", "gaussian", "box", "triangle", "keyscubic", "mitchellcubic"}) {
    row.samples.push_back({.inputs = {images, ints({2, 7}), scale, shift},
                           .attrs = {{"kernel_type", name}, {"antialias", name[0] != 'l'}},
                           .dtypes = {f32},
                           .differentiate = false});
  }
  return row;
}

const OpCases cases([] {
  const Tensor images = uniform({2, 4, 5, 2}), filter = uniform({2, 3, 2, 2});
  const Tensor scale = Tensor::of<float>({0.43, 1.7}), shift = Tensor::of<float>({0.1, 1.2});
  const Tensor slant = Tensor::of<float>({0.9, 0.31, -1.2, -0.23, 1.4, 0.13, 0.02, -0.03}, {1, 8});
  // A flip and a shift by whole pixels, whose gradients are exact.
  const Tensor whole =
      Tensor::of<float>({-1, 0, 4, 0, 1, 0, 0, 0, 1, 0, 1, 0, 1, -2, 0, 0}, {2, 8});
  const Tensor fill = Tensor::scalar(1.0F), paddings = ints({0, 0, 2, 1, 0, 3, 0, 0}, {4, 2});
  const Attrs linear = {{"interpolation", "BILINEAR"}}, nearest = {{"interpolation", "NEAREST"}};
  const auto outside = [&](const char* mode, const Dims& expected) -> Sample {
    return {{ints({1, 2, 3}, {1, 1, 3, 1}), Tensor::of<float>({1, 0, -2, 0, 1, 0, 0, 0}, {1, 8}),
             ints({1, 7})},
            with_settings(nearest, {{"fill_mode", mode}}),
            {ints(expected, {1, 1, 7, 1})}};
  };
  const Attrs reflected = {{"mode", "REFLECT"}, {"strides", Dims{1, 2, 1, 1}}, {"padding", "SAME"}};
  const Attrs symmetric = {{"mode", "SYMMETRIC"}, {"strides", Dims(4, 1)}, {"padding", "VALID"}};
  return std::vector<OpCase>{
      scaling_row(images, scale, shift),
      {
          .op = "ScaleAndTranslateGrad",
          .dtypes = {f32},
          .reference = [](const Tensors& in, const Attrs& attrs) -> Tensors {
            const auto forward = [&](const Tensor& x) {
              return scaled({x, ints({2, 3}), in[2], in[3]}, attrs);
            };
            return {numeric_gradient(forward, in[1], {in[0]})};
          },
          .samples = {{{uniform({1, 2, 3, 1}), uniform({1, 4, 3, 1}), scale, shift}}},
          .tolerance = 5,
      },
      {
          .op = "ImageProjectiveTransformV2",
          .reference = projected,
          .samples = {{{images, whole, ints({4, 5})}, nearest},
                      outside("CONSTANT", {0, 0, 1, 2, 3, 0, 0}),
                      outside("NEAREST", {1, 1, 1, 2, 3, 3, 3}),
                      outside("REFLECT", {2, 1, 1, 2, 3, 3, 2}),
                      outside("WRAP", {3, 3, 1, 2, 3, 1, 1})},
      },
      {
          .op = "ImageProjectiveTransformV3",
          .dtypes = {f32, f16},
          .reference = projected,
          .samples = {{{images, whole, ints({3, 6}), fill}, linear},
                      {.inputs = {images, slant, ints({3, 6}), fill},
                       .attrs = linear,
                       .differentiate = false},
                      {.inputs = {images, slant, ints({3, 6}), fill},
                       .attrs = nearest,
                       .differentiate = false}},
          .rejects = {{{images, Tensor(f32, {3, 8}), ints({3, 6}), fill}, linear, "one row of 8"}},
          .tolerance = 5,
      },
      {
          .op = "FusedPadConv2D",
          .reference = padded_convolution,
          .samples = {{{images, paddings, filter}, reflected},
                      {{images, paddings, filter}, symmetric}},
          .rejects = {{{uniform({1, 2, 5, 2}), paddings, filter}, reflected, "cannot mirror"},
                      {{uniform({1, 4, 5, 1}), paddings, filter}, reflected, "channels"}},
      },
      {
          .op = "FusedResizeAndPadConv2D",
          .dtypes = {f32, f16},
          .reference = padded_convolution,
          .samples = {{{images, ints({3, 7}), paddings, filter}, reflected},
                      {{images, ints({5, 3}), paddings, filter},
                       with_settings(symmetric, {{"resize_align_corners", true}})}},
          .tolerance = 5,
      },
  };
});

}  // namespace
}  // namespace weft::testing
