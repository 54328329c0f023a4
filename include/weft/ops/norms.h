#pragma once

// Channels are the last axis. 16-bit floats are computed in f32, and rounded once at the end.

#include <cstdint>

#include "weft/value.h"

#pragma GCC visibility push(default)
namespace weft {

struct NormOptions {
  // If given, these multiply and are added to the result. Each is [channels], or broadcasts.
  Value scale, offset;
  // Added to the variance.
  double epsilon = 1e-5;
};

// Divides each vector of channels by its root mean square.
Value rms_norm(const Value& x, const NormOptions& options = {}, Location where = here());
// Gives each vector of channels the mean 0 and the variance 1.
Value layer_norm(const Value& x, const NormOptions& options = {}, Location where = here());
// The same for each group of adjacent channels of [batch, positions..., channels], over all its
// positions. With a group for each channel, this is instance norm.
Value group_norm(const Value& x, std::int64_t groups, const NormOptions& options = {},
                 Location where = here());
// Gives each vector along `axis` the length 1. A vector of zeros stays so.
Value l2_normalize(const Value& x, int axis = -1, Location where = here());

}  // namespace weft
#pragma GCC visibility pop
