#pragma once

// Parts of the image ops' shape rules. They also serve where ranks or values are not yet known.

#include "ops/nn/layout.h"

namespace weft {

using nn::dims_of_rank;

// [batch, height, width, channels], where the height and width must not be zero.
Dims image_sizes(const Inference& op, int input);

// The values of an input that must be `count` positive numbers.
Dims positive_sizes(const Inference& op, int input, int count);

// The length of an input that must be [boxes, 4], and of another with a number for each box.
int64_t box_count(const Inference& op, int boxes, int companion);

}  // namespace weft
