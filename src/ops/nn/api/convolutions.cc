#include <utility>

#include "ops/nn/api/sliding.h"
#include "weft/ops/indexing.h"
#include "weft/ops/movement.h"

namespace weft {
namespace {

using nn::Sliding;

Attrs conv_attrs(const Sliding& sliding, Sliding::Numbers dilations) {
  Attrs attrs = sliding.attrs(!sliding.is_volume());
  attrs.emplace_back("dilations", sliding.per_axis(dilations));
  return attrs;
}

enum class Filters { shared, for_each_channel };

template <int N>
Value convolve(const char* name, Filters filters, const Value& x, const Value& given,
               const ConvOptionsND<N>& options, Location where) {
  const Sliding sliding(name, x, options.strides, options.padding, where);
  const Attrs attrs = conv_attrs(sliding, options.dilations);
  Value kernel = sliding.kernel(given), input = sliding.input();
  if (!sliding.is_volume()) {
    const char* op = filters == Filters::shared ? "Conv2D" : "DepthwiseConv2dNative";
    return sliding.result(call(op, {input, kernel}, attrs));
  }
  if (filters == Filters::for_each_channel) {
    sliding.require(sizes_match(input.shape()[-1], kernel.shape()[-2]), "the input is ", x.shape(),
                    " but the kernel is ", given.shape());
    kernel = expand_dims(flatten(kernel, -2), -2);
  }
  if (sliding.has_widths()) input = pad(input, sliding.widths());
  return call("Conv3D", {input, kernel}, attrs);
}

// `scale` times the size of an axis, plus `shift`: a constant if that is known.
Value resized(const Sliding& sliding, const Value& x, int axis, int64_t scale, int64_t shift) {
  if (x.shape()[axis] == dynamic) return size_at(x, axis) * scale + shift;
  const int64_t size = multiply_sizes(x.shape()[axis], scale) + shift;
  sliding.require(size >= 0 && std::in_range<int>(size), "an axis of the result would have ", size,
                  " positions");
  return int_scalar(x, size);
}

template <int N>
Value convolve_back(const char* name, const Value& x, const Value& given,
                    const ConvTransposeOptionsND<N>& options, Location where) {
  const Sliding sliding(name, x, options.strides, options.padding, where);
  const Value kernel = sliding.kernel(given), &input = sliding.input();
  sliding.require(kernel.shape().is_static(), "the kernel's sizes must be known, got ",
                  given.shape());
  sliding.require(sizes_match(input.shape()[-1], kernel.shape()[-1]), "the input has ",
                  input.shape()[-1], " channels but the kernel, ", given.shape(), ", takes ",
                  kernel.shape()[-1]);
  sliding.require(options.groups > 0 && kernel.shape()[-1] % options.groups == 0, options.groups,
                  " groups cannot share ", kernel.shape()[-1], " channels");
  const Dims strides = sliding.per_axis(options.strides),
             dilations = sliding.per_axis(options.dilations),
             extra = sliding.per_axis(options.output_padding, 0);
  const int rank = input.shape().rank();
  // The op for volumes takes no widths, so they are cut off afterwards.
  Values sizes{size_at(input, 0)};
  std::vector<Subscript::Entry> kept{Slice{}};
  for (int axis = 1; axis < rank - 1; ++axis) {
    const int64_t stride = strides[axis], dilation = dilations[axis];
    sliding.require(stride > 0 && dilation > 0 && std::in_range<int>(std::max(stride, dilation)),
                    "strides and dilations must be positive, got ", stride, " and ", dilation);
    sliding.require(extra[axis] >= 0 && extra[axis] < (sliding.is_same() ? 1 : stride),
                    "the output's padding must be less than the stride, and 0 with Padding::same, "
                    "got ",
                    extra[axis]);
    const auto [before, after] = sliding.widths()[axis];
    const int64_t span =
        multiply_sizes(std::max<int64_t>(kernel.shape()[axis - 1] - 1, 0), dilation) + 1;
    const int64_t cut = sliding.is_volume() ? 0 : before + after;
    sizes.push_back(resized(sliding, input, axis, stride,
                            sliding.is_same() ? 0 : span - stride + extra[axis] - cut));
    kept.emplace_back(Slice{before, after > 0 ? Position(-after) : Position()});
  }
  sizes.push_back(resized(sliding, kernel, rank - 2, options.groups, 0));
  const Value y = call(sliding.is_volume() ? "Conv3DBackpropInputV2" : "Conv2DBackpropInput",
                       {stack(sizes), kernel, input}, conv_attrs(sliding, options.dilations));
  if (!sliding.is_volume() || !sliding.has_widths()) return sliding.result(y);
  return y[Subscript(kept)];
}

}  // namespace

Value conv1d(const Value& sequences, const Value& kernel, const ConvOptionsND<1>& options,
             Location where) {
  return convolve("conv1d", Filters::shared, sequences, kernel, options, where);
}

Value conv2d(const Value& images, const Value& kernel, const ConvOptions& options, Location where) {
  return convolve("conv2d", Filters::shared, images, kernel, options, where);
}

Value conv3d(const Value& volumes, const Value& kernel, const ConvOptionsND<3>& options,
             Location where) {
  return convolve("conv3d", Filters::shared, volumes, kernel, options, where);
}

Value depthwise_conv1d(const Value& sequences, const Value& kernel, const ConvOptionsND<1>& options,
                       Location where) {
  return convolve("depthwise_conv1d", Filters::for_each_channel, sequences, kernel, options, where);
}

Value depthwise_conv2d(const Value& images, const Value& kernel, const ConvOptions& options,
                       Location where) {
  return convolve("depthwise_conv2d", Filters::for_each_channel, images, kernel, options, where);
}

Value depthwise_conv3d(const Value& volumes, const Value& kernel, const ConvOptionsND<3>& options,
                       Location where) {
  return convolve("depthwise_conv3d", Filters::for_each_channel, volumes, kernel, options, where);
}

Value conv_transpose1d(const Value& sequences, const Value& kernel,
                       const ConvTransposeOptionsND<1>& options, Location where) {
  return convolve_back("conv_transpose1d", sequences, kernel, options, where);
}

Value conv_transpose2d(const Value& images, const Value& kernel,
                       const ConvTransposeOptionsND<2>& options, Location where) {
  return convolve_back("conv_transpose2d", images, kernel, options, where);
}

Value conv_transpose3d(const Value& volumes, const Value& kernel,
                       const ConvTransposeOptionsND<3>& options, Location where) {
  return convolve_back("conv_transpose3d", volumes, kernel, options, where);
}

Value bias_add(const Value& x, const Value& bias, Location where) {
  return call("BiasAdd", {x, bias}, {}, where);
}

}  // namespace weft
