#pragma once

#include <vector>

#include "program/ir/view.h"
#include "program/ir/window.h"

namespace weft::cpu {

// Positions of a convolution's input that are a stride apart meet the same taps. So their gradient
// is a convolution of the output's gradient with those taps, in reverse, and with strides of one.
struct Phase {
  // A size may be 0, and padding negative. It has no `pad_after`.
  Window window;
  // Parts of the kernel and of the input's gradient.
  View taps, positions;
};

std::vector<Phase> phases_of(const Window& window, const View& kernel, const View& input_gradient);

}  // namespace weft::cpu
