#pragma once

#include <array>

#include "devices/cpu/kernel.h"

namespace weft::cpu {

// One spatial axis of a sliding window.
struct Slide {
  int64_t input = 1, output = 1, size = 1, stride = 1, dilation = 1, pad = 0;

  // Where the window's tap lies in the input, or outside it.
  int64_t position(int64_t out, int64_t tap) const { return out * stride - pad + tap * dilation; }
  bool contains(int64_t position) const { return position >= 0 && position < input; }
};

// A window of any rank as one of three axes, so that one loop nest serves.
struct Geometry {
  Geometry(const Window& window, const Dims& input, const Dims& output)
      : batch(input[0]), channels(input.back()), filters(output.back()) {
    for (int i = 0; i < window.rank(); ++i) {
      axes[3 - window.rank() + i] = {input[i + 1],      output[i + 1],       window.size[i],
                                     window.strides[i], window.dilations[i], window.pad_before[i]};
    }
  }

  int64_t input_positions() const { return axes[0].input * axes[1].input * axes[2].input; }
  int64_t output_positions() const { return axes[0].output * axes[1].output * axes[2].output; }
  int64_t taps() const { return axes[0].size * axes[1].size * axes[2].size; }

  int64_t batch, channels, filters;
  std::array<Slide, 3> axes;
};

}  // namespace weft::cpu
