#pragma once

#include "graph/op/lowering.h"

namespace weft {

enum class Resampling { nearest, bilinear, bicubic, area, filtered };

// Resized pixel j is the sum over k of weights[k, j] times original pixel indices[k, j].
struct Taps {
  Prim indices;
  Prim weights;
};

// Along one axis of those sizes, with the alignment that the op's attributes ask for.
Taps resize_taps(const Lowering& op, Resampling method, int64_t original, int64_t resized);

}  // namespace weft
