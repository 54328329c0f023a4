#pragma once

// Layers that convolve [batch, positions..., channels] with a kernel, and add a bias. They make and
// share their variables as those of <weft/layers.h> do.

#include <cstdint>
#include <string>

#include "weft/init.h"
#include "weft/layer.h"
#include "weft/ops/convolutions.h"

#pragma GCC visibility push(default)
namespace weft {

template <int N>
struct ConvLayerOptions {
  std::string name = "conv";
  SizeND<N> strides = on_each_axis<N>(1);
  WindowPadding padding = Padding::valid;
  SizeND<N> dilations = on_each_axis<N>(1);
  // Each group of the input's channels has its share of the filters to itself.
  std::int64_t groups = 1;
  bool use_bias = true;
  Initializer initializer = init::glorot_uniform();
};
using Conv2DOptions = ConvLayerOptions<2>;

template <int N>
class ConvND : public Layer {
 public:
  ConvND(std::int64_t filters, SizeND<N> window, ConvLayerOptions<N> options = {})
      : filters_(filters), window_(window), options_(std::move(options)) {}
  Value operator()(const Value& x, Location where = here());

  // [window..., channels / groups, filters]
  const Variable& kernel() const { return kernel_; }
  const Variable& bias() const { return bias_; }

 private:
  std::int64_t filters_;
  SizeND<N> window_;
  ConvLayerOptions<N> options_;
  Variable kernel_, bias_;
};
using Conv1D = ConvND<1>;
using Conv2D = ConvND<2>;
using Conv3D = ConvND<3>;

template <int N>
struct DepthwiseConvLayerOptions {
  std::string name = "depthwise_conv";
  SizeND<N> strides = on_each_axis<N>(1);
  WindowPadding padding = Padding::valid;
  SizeND<N> dilations = on_each_axis<N>(1);
  // How many filters each channel has.
  std::int64_t multiplier = 1;
  bool use_bias = true;
  // Glorot's would count all the channels in the fan-out.
  Initializer initializer = init::he_uniform();
};

// A ConvND with a group for each channel.
template <int N>
class DepthwiseConvND : public Layer {
 public:
  explicit DepthwiseConvND(SizeND<N> window, DepthwiseConvLayerOptions<N> options = {})
      : window_(window), options_(std::move(options)) {}
  Value operator()(const Value& x, Location where = here());

  // [window..., 1, channels * multiplier]
  const Variable& kernel() const { return kernel_; }
  const Variable& bias() const { return bias_; }

 private:
  SizeND<N> window_;
  DepthwiseConvLayerOptions<N> options_;
  Variable kernel_, bias_;
};
using DepthwiseConv1D = DepthwiseConvND<1>;
using DepthwiseConv2D = DepthwiseConvND<2>;
using DepthwiseConv3D = DepthwiseConvND<3>;

// ConvTransposeOptionsND says what these mean.
template <int N>
struct ConvTransposeLayerOptions {
  std::string name = "conv_transpose";
  SizeND<N> strides = on_each_axis<N>(1);
  WindowPadding padding = Padding::valid;
  SizeND<N> dilations = on_each_axis<N>(1);
  SizeND<N> output_padding = {};
  std::int64_t groups = 1;
  bool use_bias = true;
  Initializer initializer = init::glorot_uniform();
};

// Enlarges its input by the strides.
template <int N>
class ConvTransposeND : public Layer {
 public:
  ConvTransposeND(std::int64_t filters, SizeND<N> window, ConvTransposeLayerOptions<N> options = {})
      : filters_(filters), window_(window), options_(std::move(options)) {}
  Value operator()(const Value& x, Location where = here());

  // [window..., filters / groups, channels]
  const Variable& kernel() const { return kernel_; }
  const Variable& bias() const { return bias_; }

 private:
  std::int64_t filters_;
  SizeND<N> window_;
  ConvTransposeLayerOptions<N> options_;
  Variable kernel_, bias_;
};
using ConvTranspose1D = ConvTransposeND<1>;
using ConvTranspose2D = ConvTransposeND<2>;
using ConvTranspose3D = ConvTransposeND<3>;

}  // namespace weft
#pragma GCC visibility pop
