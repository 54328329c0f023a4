#include <tuple>

#include "train/layers/layer_call.h"
#include "weft/convolution_layers.h"

namespace weft {
namespace {

template <int N>
constexpr auto convolve = std::get<N - 1>(std::tuple(&conv1d, &conv2d, &conv3d));
template <int N>
constexpr auto convolve_back = std::get<N - 1>(std::tuple(&conv_transpose1d, &conv_transpose2d,
                                                          &conv_transpose3d));

void require_groups(const LayerCall& call, std::int64_t groups, std::int64_t channels,
                    std::int64_t filters) {
  call.require(groups > 0 && channels % groups == 0 && filters % groups == 0,
               std::to_string(groups) + " groups must divide both " + std::to_string(channels) +
                   " channels and " + std::to_string(filters) + " filters");
}

template <std::size_t N>
Dims kernel_dims(const std::array<std::int64_t, N>& window, std::int64_t rows,
                 std::int64_t columns) {
  Dims dims(window.begin(), window.end());
  dims.insert(dims.end(), {rows, columns});
  return dims;
}

}  // namespace

template <int N>
Value ConvND<N>::operator()(const Value& x, Location where) {
  LayerCall call(*this, options_.name, x, where);
  const std::int64_t channels = call.channels(N + 2), groups = options_.groups;
  require_groups(call, groups, channels, filters_);
  const Value kernel = call.weights(
      kernel_, "kernel", kernel_dims(window_, channels / groups, filters_), options_.initializer);
  const Value y =
      convolve<N>(x, kernel, {options_.strides, options_.padding, options_.dilations}, where);
  return options_.use_bias ? call.biased(y, bias_, filters_) : y;
}

template <int N>
Value DepthwiseConvND<N>::operator()(const Value& x, Location where) {
  LayerCall call(*this, options_.name, x, where);
  std::int64_t filters = 0;
  call.require(!__builtin_mul_overflow(call.channels(N + 2), options_.multiplier, &filters),
               "the multiplier is too large");
  const Value kernel =
      call.weights(kernel_, "kernel", kernel_dims(window_, 1, filters), options_.initializer);
  const Value y =
      convolve<N>(x, kernel, {options_.strides, options_.padding, options_.dilations}, where);
  return options_.use_bias ? call.biased(y, bias_, filters) : y;
}

template <int N>
Value ConvTransposeND<N>::operator()(const Value& x, Location where) {
  LayerCall call(*this, options_.name, x, where);
  const std::int64_t channels = call.channels(N + 2), groups = options_.groups;
  require_groups(call, groups, channels, filters_);
  const Value kernel = call.weights(
      kernel_, "kernel", kernel_dims(window_, filters_ / groups, channels), options_.initializer);
  const Value y = convolve_back<N>(
      x, kernel,
      {options_.strides, options_.padding, options_.dilations, options_.output_padding, groups},
      where);
  return options_.use_bias ? call.biased(y, bias_, filters_) : y;
}

template class ConvND<1>;
template class ConvND<2>;
template class ConvND<3>;
template class DepthwiseConvND<1>;
template class DepthwiseConvND<2>;
template class DepthwiseConvND<3>;
template class ConvTransposeND<1>;
template class ConvTransposeND<2>;
template class ConvTransposeND<3>;

}  // namespace weft
