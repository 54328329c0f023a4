#pragma once

#include <array>
#include <optional>

#include "weft/value.h"

#pragma GCC visibility push(default)
namespace weft {

Value relu(const Value& x, Location where = here());
// The exact form, with erf.
Value gelu(const Value& x, Location where = here());
// These two work along the last axis.
Value softmax(const Value& logits, Location where = here());
Value log_softmax(const Value& logits, Location where = here());

// The loss of each row of [batch, classes] logits: against a class number, or a distribution.
Value sparse_softmax_cross_entropy(const Value& logits, const Value& labels,
                                   Location where = here());
Value softmax_cross_entropy(const Value& logits, const Value& probabilities,
                            Location where = here());

enum class Padding {
  valid,  // None: every window lies inside the input.
  same,   // Enough that the output has ceil(input / stride) positions.
};

// A height and a width.
using Size2 = std::array<std::int64_t, 2>;

struct ConvOptions {
  Size2 strides = {1, 1};
  Padding padding = Padding::valid;
  Size2 dilations = {1, 1};
};

// Images are [batch, height, width, channels]. `kernel` is [height, width, in, out]; where `in`
// divides the images' channels, the convolution is grouped.
Value conv2d(const Value& images, const Value& kernel, const ConvOptions& options = {},
             Location where = here());
// Adds a vector along the last axis.
Value bias_add(const Value& x, const Value& bias, Location where = here());

struct PoolOptions {
  Size2 window = {2, 2};
  // The window's size when not given.
  std::optional<Size2> strides;
  Padding padding = Padding::valid;
};

Value max_pool(const Value& images, const PoolOptions& options = {}, Location where = here());
// Padding does not count towards an average.
Value avg_pool(const Value& images, const PoolOptions& options = {}, Location where = here());

}  // namespace weft
#pragma GCC visibility pop
