#include <array>
#include <cmath>

#include "ops/nn/reference_kit.h"

namespace weft::testing {
namespace {

using Pixel = std::array<double, 3>;

Pixel to_hsv(Pixel rgb) {
  const auto top = std::ranges::max_element(rgb) - rgb.begin();
  const double range = rgb[top] - std::ranges::min(rgb);
  if (range == 0) return {0, 0, rgb[top]};
  const double sixths = 2.0 * double(top) + (rgb[(top + 1) % 3] - rgb[(top + 2) % 3]) / range;
  return {std::fmod(sixths + 6, 6) / 6, range / rgb[top], rgb[top]};
}

Pixel to_rgb(Pixel hsv) {
  const double sixths = hsv[0] * 6, f = sixths - std::floor(sixths), s = hsv[1], v = hsv[2];
  const double p = v * (1 - s), q = v * (1 - s * f), t = v * (1 - s * (1 - f));
  const Pixel sectors[] = {{v, t, p}, {q, v, p}, {p, v, t}, {p, q, v}, {t, p, v}, {v, p, q}};
  return sectors[int(sixths) % 6];
}

// `amount` is the op's second input, if it has one.
Reference each_pixel(Pixel (*function)(Pixel pixel, double amount)) {
  return [=](const Tensors& in, const Attrs&) -> Tensors {
    const int last = in[0].shape().rank() - 1;
    return {tabulate(in[0].shape(), [&](const Dims& i) {
      const auto part = [&](int channel) { return at(in[0], with_entry(i, last, channel)); };
      return function({part(0), part(1), part(2)}, in.size() > 1 ? at(in[1], {}) : 0)[i[last]];
    })};
  };
}

const OpCases cases([] {
  const Tensor image = uniform({2, 3, 3}, 0.05, 1);
  const Tensor plain = values({0, 0, 0, 0.5, 0.5, 0.5, 1, 1, 0, 0, 1, 1, 1, 0, 1}, {1, 5, 3});
  return std::vector<OpCase>{
      {
          .op = "RGBToHSV",
          .reference = each_pixel([](Pixel rgb, double) { return to_hsv(rgb); }),
          .samples = {{{uniform({20, 3}, 0.05, 1)}}, {.inputs = {plain}, .differentiate = false}},
          .rejects = {{{uniform({2, 4})}, {}, "3 channels"}},
      },
      {
          .op = "HSVToRGB",
          .reference = each_pixel([](Pixel hsv, double) { return to_rgb(hsv); }),
          .samples = {{{uniform({20, 3}, 0, 1)}}, {{uniform({0, 3})}}},
      },
      {
          .op = "AdjustHue",
          .dtypes = {f32, f16},
          .reference = each_pixel([](Pixel rgb, double delta) {
            Pixel hsv = to_hsv(rgb);
            hsv[0] = std::fmod(hsv[0] + delta + 1, 1);
            return to_rgb(hsv);
          }),
          .samples = {{{image, real(-0.3).cast(f32)}},
                      {.inputs = {plain, real(0.25).cast(f32)}, .differentiate = false}},
      },
      {
          .op = "AdjustSaturation",
          .dtypes = {f32, f16},
          .reference = each_pixel([](Pixel rgb, double scale) {
            Pixel hsv = to_hsv(rgb);
            hsv[1] = std::min(hsv[1] * scale, 1.0);
            return to_rgb(hsv);
          }),
          .samples = {{{image, real(0.6).cast(f32)}},
                      {.inputs = {image, real(1.8).cast(f32)}, .differentiate = false},
                      {.inputs = {plain, real(0.5).cast(f32)}, .differentiate = false}},
      },
      {
          .op = "AdjustContrastv2",
          .dtypes = {f32, f16},
          .samples = {{{values({1, 10, 3, 20, 0, 0, 4, 2}, {2, 1, 2, 2}), real(2).cast(f32)},
                       {},
                       {values({0, 5, 4, 25, -2, -1, 6, 3}, {2, 1, 2, 2})}}},
          .rejects = {{{uniform({2, 3}).cast(f32), real(2).cast(f32)}, {}, "rank"}},
      },
  };
});

}  // namespace
}  // namespace weft::testing
