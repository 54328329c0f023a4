#pragma once

#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include "weft/value.h"

#pragma GCC visibility push(default)
namespace weft {

// Gives the learning rate from the number of updates so far. Both are f64 scalars in the graph, and
// checkpoints hold the count.
using Schedule = std::function<Value(const Value& step)>;

namespace schedule {

// These two stay at `last` after `steps`.
Schedule linear(double first, double last, std::int64_t steps, Location where = here());
// Along half a period of the cosine.
Schedule cosine(double first, double last, std::int64_t steps, Location where = here());
// Falls smoothly, by `factor` every `steps`.
Schedule exponential(double first, double factor, std::int64_t steps, Location where = here());
// `first`, and then each rate from its step on. The steps must rise.
Schedule piecewise(double first, std::vector<std::pair<std::int64_t, double>> changes,
                   Location where = here());
// Rises evenly for `steps` to where `then` starts, and then follows it from its own start.
Schedule warm_up(std::int64_t steps, Schedule then, Location where = here());

}  // namespace schedule
}  // namespace weft
#pragma GCC visibility pop
