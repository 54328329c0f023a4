#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "weft/value.h"

#pragma GCC visibility push(default)
namespace weft {

struct RopeOptions {
  // Pair i turns by base^(-2i / width) radians for each position.
  double base = 10'000;
  // Whether pairs are adjacent channels, as in GPT-J, and not i and i + width / 2, as in Hugging
  // Face's Llama.
  bool is_interleaved = false;
  // How many of the first channels turn. By default, all.
  std::optional<std::int64_t> width;
  // Changes each pair's frequency, as models do that were stretched to longer contexts.
  std::function<double(double frequency)> rescale;
};

// Rotary position embedding of [batch, time, heads, channels] or [batch, time, channels].
// `positions` are [time] or [batch, time] numbers, or a scalar: the first of consecutive positions.
// By default they start at 0.
Value rope(const Value& x, const Value& positions = {}, const RopeOptions& options = {},
           Location where = here());

}  // namespace weft
#pragma GCC visibility pop
