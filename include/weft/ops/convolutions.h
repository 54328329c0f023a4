#pragma once

// Functions that slide a window over [batch, positions..., channels], with 1 to 3 axes of
// positions.

#include <array>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <vector>

#include "weft/value.h"

#pragma GCC visibility push(default)
namespace weft {

enum class Padding {
  valid,  // None: every window lies inside the input.
  same,   // Enough that the output has ceil(input / stride) positions.
};

// A rule, or widths: `1` on every side, `{1, 2}` for each axis, or `{{0, 1}, {0, 1}}` for before
// and after each axis.
struct WindowPadding {
  using Sides = std::array<std::int64_t, 2>;

  WindowPadding(Padding by_rule) : rule(by_rule) {}
  WindowPadding(std::int64_t width) : widths{{width, width}} {}
  WindowPadding(std::initializer_list<Sides> sides) : widths(sides) {}
  WindowPadding(std::initializer_list<std::int64_t> each_axis) {
    for (const std::int64_t width : each_axis) widths.push_back({width, width});
  }
  bool operator==(const WindowPadding&) const = default;

  Padding rule = Padding::valid;
  // None, one for all axes, or one for each.
  std::vector<Sides> widths;
};

// A number for each of N axes of positions, such as a height and a width.
template <int N>
using SizeND = std::array<std::int64_t, N>;
using Size1 = SizeND<1>;
using Size2 = SizeND<2>;
using Size3 = SizeND<3>;

template <int N>
constexpr SizeND<N> on_each_axis(std::int64_t number) {
  SizeND<N> size;
  size.fill(number);
  return size;
}

template <int N>
struct ConvOptionsND {
  SizeND<N> strides = on_each_axis<N>(1);
  WindowPadding padding = Padding::valid;
  SizeND<N> dilations = on_each_axis<N>(1);
};
using ConvOptions = ConvOptionsND<2>;

// `kernel` is [window..., in, out]; where `in` divides the channels, the convolution is grouped.
Value conv1d(const Value& sequences, const Value& kernel, const ConvOptionsND<1>& options = {},
             Location where = here());
Value conv2d(const Value& images, const Value& kernel, const ConvOptions& options = {},
             Location where = here());
Value conv3d(const Value& volumes, const Value& kernel, const ConvOptionsND<3>& options = {},
             Location where = here());

// `kernel` is [window..., channels, multiplier]: each channel has that many filters to itself.
Value depthwise_conv1d(const Value& sequences, const Value& kernel,
                       const ConvOptionsND<1>& options = {}, Location where = here());
Value depthwise_conv2d(const Value& images, const Value& kernel, const ConvOptions& options = {},
                       Location where = here());
Value depthwise_conv3d(const Value& volumes, const Value& kernel,
                       const ConvOptionsND<3>& options = {}, Location where = here());

// The options of the convolution that leads from the result back to the input.
template <int N>
struct ConvTransposeOptionsND {
  SizeND<N> strides = on_each_axis<N>(1);
  // Widths are cut from the result. With `same`, it has input * stride positions.
  WindowPadding padding = Padding::valid;
  SizeND<N> dilations = on_each_axis<N>(1);
  // Further positions at the end of the result, fewer than a stride.
  SizeND<N> output_padding = {};
  std::int64_t groups = 1;
};

// The gradient of a convolution by its input, which enlarges by the strides. `kernel` is
// [window..., out / groups, in].
Value conv_transpose1d(const Value& sequences, const Value& kernel,
                       const ConvTransposeOptionsND<1>& options = {}, Location where = here());
Value conv_transpose2d(const Value& images, const Value& kernel,
                       const ConvTransposeOptionsND<2>& options = {}, Location where = here());
Value conv_transpose3d(const Value& volumes, const Value& kernel,
                       const ConvTransposeOptionsND<3>& options = {}, Location where = here());

// Adds a vector along the last axis.
Value bias_add(const Value& x, const Value& bias, Location where = here());

template <int N>
struct PoolOptionsND {
  SizeND<N> window = on_each_axis<N>(2);
  // The window's size when not given.
  std::optional<SizeND<N>> strides;
  // It is never the greatest, and does not count towards an average.
  WindowPadding padding = Padding::valid;
};
using PoolOptions = PoolOptionsND<2>;

Value max_pool1d(const Value& sequences, const PoolOptionsND<1>& options = {},
                 Location where = here());
Value max_pool(const Value& images, const PoolOptions& options = {}, Location where = here());
Value max_pool3d(const Value& volumes, const PoolOptionsND<3>& options = {},
                 Location where = here());
Value avg_pool1d(const Value& sequences, const PoolOptionsND<1>& options = {},
                 Location where = here());
Value avg_pool(const Value& images, const PoolOptions& options = {}, Location where = here());
Value avg_pool3d(const Value& volumes, const PoolOptionsND<3>& options = {},
                 Location where = here());

// Over all positions, which gives [batch, channels].
Value global_max_pool(const Value& x, Location where = here());
Value global_avg_pool(const Value& x, Location where = here());

// Repeats each position: as often along every axis, or by a factor for each.
Value upsample_nearest(const Value& x, std::int64_t factor = 2, Location where = here());
Value upsample_nearest(const Value& x, const Dims& factors, Location where = here());

}  // namespace weft
#pragma GCC visibility pop
