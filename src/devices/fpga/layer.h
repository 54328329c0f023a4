#pragma once

#include "devices/fpga/bus.h"

namespace weft::fpga {

using std::int64_t;

// The height or the width of a convolution and the pooling after it.
struct Axis {
  int64_t input = 1, kernel = 1, stride = 1, dilation = 1, pad = 0;
  // Of the convolution. What the pooling's windows leave over is dropped.
  int64_t output = 1;
  int64_t pool = 1;

  int64_t pooled() const { return output / pool; }
};

inline constexpr int64_t max_stride = 15, max_pool = 8, max_taps = 1 << 15;
// A pooling window times the stride must fit the shortest line beside the widest window.
inline constexpr int64_t max_pool_reach = 56;

enum class Activation { none, relu, sigmoid, tanh };

// Images are [height, width, channels], and kernels [height, width, channels, filters].
struct LayerShape {
  int64_t taps() const { return down.kernel * across.kernel * channels; }

  Axis down, across;
  int64_t channels = 1, filters = 1;
  Activation activation = Activation::none;
  bool pools_mean = false;
};

// A layer as the accelerator computes it.
struct FixedLayer : LayerShape {
  Words kernel;
  // Of 48 bits, on the scale of the products.
  std::vector<int64_t> biases;
  // Each total is multiplied by 2^(16 - shift), rounded and saturated to 16 bits. From 1 to 63.
  int shift = 16;
};

// Sigmoid and tanh take numbers with 12 bits after the point, and give them with 15.
inline constexpr int table_input_bits = 12, table_output_bits = 15, table_entries = 2048;

}  // namespace weft::fpga
