// The Conv primitive as it stands: plain loops, for any dtype.

#include <algorithm>

#include "devices/cpu/conv/geometry.h"
#include "devices/cpu/conv/plain_types.h"

namespace weft::cpu {
namespace {

// `part` counts input, kernel and output, as Conv::Gives does.
const View& view_of(int part, const Conv& conv, const Site& site) {
  const int given = static_cast<int>(conv.gives);
  return part == given ? site.result() : site.operand(part < given ? part : part - 1);
}

// A Conv's three tensors by their part in the forward convolution, whichever of them it gives.
struct Convolution {
  Convolution(const Conv& conv, const Site& site)
      : input(view_of(0, conv, site)),
        kernel(view_of(1, conv, site)),
        output(view_of(2, conv, site)),
        input_at(site.address(input)),
        kernel_at(site.address(kernel)),
        output_at(site.address(output)),
        geometry(conv.window, input.dims, output.dims),
        groups(input.dims.back() / kernel.dims.end()[-2]) {}

  View input, kernel, output;
  Address input_at, kernel_at, output_at;
  Geometry geometry;
  int64_t groups;
};

// The products between one position of the input, one tap and one position of the output.
template <Conv::Gives gives, class X, class K, class Y>
void multiply_channels(const Convolution& conv, X* x, K* kernel, Y* y) {
  const int64_t filters = conv.geometry.filters, group_filters = filters / conv.groups;
  const int64_t group_channels = conv.geometry.channels / conv.groups;
  for (int64_t group = 0; group < conv.groups; ++group, y += group_filters) {
    for (int64_t channel = 0; channel < group_channels; ++channel, ++x) {
      K* weights = kernel + channel * filters + group * group_filters;
      for (int64_t f = 0; f < group_filters; ++f) {
        if constexpr (gives == Conv::Gives::output) {
          y[f] += as_sum<Y>(*x) * as_sum<Y>(weights[f]);
        } else if constexpr (gives == Conv::Gives::kernel_gradient) {
          weights[f] += as_sum<K>(*x) * as_sum<K>(y[f]);
        } else {
          *x += as_sum<X>(weights[f]) * as_sum<X>(y[f]);
        }
      }
    }
  }
}

template <Conv::Gives gives, class X, class K, class Y>
void convolve_image(const Convolution& conv, X* x, K* kernel, Y* y) {
  const Geometry& geometry = conv.geometry;
  const auto& [depth, height, width] = geometry.axes;
  const int64_t tap_elements = geometry.channels / conv.groups * geometry.filters;
  for (int64_t out = 0; out < geometry.output_positions(); ++out) {
    const int64_t out_row = out / width.output;
    for (int64_t tap = 0; tap < geometry.taps(); ++tap) {
      const int64_t tap_row = tap / width.size;
      const int64_t plane = depth.position(out_row / height.output, tap_row / height.size);
      const int64_t row = height.position(out_row % height.output, tap_row % height.size);
      const int64_t column = width.position(out % width.output, tap % width.size);
      if (!depth.contains(plane) || !height.contains(row) || !width.contains(column)) continue;
      const int64_t in = (plane * height.input + row) * width.input + column;
      multiply_channels<gives>(conv, x + in * geometry.channels, kernel + tap * tap_elements,
                               y + out * geometry.filters);
    }
  }
}

template <Conv::Gives gives, class X, class K, class Y>
void convolve(const Convolution& conv, const Frame& frame) {
  X* const x = frame.at<X>(conv.input_at);
  K* const kernel = frame.at<K>(conv.kernel_at);
  Y* const y = frame.at<Y>(conv.output_at);
  if constexpr (gives == Conv::Gives::input_gradient) std::fill_n(x, conv.input.count(), 0);
  if constexpr (gives == Conv::Gives::kernel_gradient) std::fill_n(kernel, conv.kernel.count(), 0);
  if constexpr (gives == Conv::Gives::output) std::fill_n(y, conv.output.count(), 0);
  const Geometry& geometry = conv.geometry;
  const double products =
      double(conv.kernel.count()) * double(geometry.batch * geometry.output_positions());
  // Every image adds to the one kernel.
  const int threads =
      gives == Conv::Gives::kernel_gradient ? 1 : threads_for(products, frame.threads);
  parallel_for(threads, geometry.batch, [&](int64_t first, int64_t last, int) {
    for (int64_t image = first; image < last; ++image) {
      convolve_image<gives>(conv, x + image * geometry.input_positions() * geometry.channels,
                            kernel, y + image * geometry.output_positions() * geometry.filters);
    }
  });
}

}  // namespace

Kernel compile(const Conv& conv, const Site& site) {
  const Convolution convolution(conv, site);
  const auto run =
      visit_product_types(site.operand(0).dtype, [&]<class A, class B, class Sum>(A, B, Sum) {
        using enum Conv::Gives;
        return conv.gives == output            ? convolve<output, A, B, Sum>
               : conv.gives == kernel_gradient ? convolve<kernel_gradient, A, Sum, B>
                                               : convolve<input_gradient, Sum, A, B>;
      });
  return {[=](const Frame& frame) { run(convolution, frame); }};
}

}  // namespace weft::cpu
