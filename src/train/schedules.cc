#include "weft/schedules.h"

#include <numbers>

#include "train/settings.h"
#include "weft/ops/array.h"
#include "weft/ops/math.h"

namespace weft::schedule {

Schedule linear(double first, double last, std::int64_t steps, Location where) {
  train::expect_positive(steps, "a schedule's steps", where);
  return [=](const Value& step) { return first + (last - first) * minimum(step / steps, 1); };
}

Schedule cosine(double first, double last, std::int64_t steps, Location where) {
  return [=, angle = linear(0, std::numbers::pi, steps, where)](const Value& step) {
    return last + (first - last) / 2 * (1 + cos(angle(step)));
  };
}

Schedule exponential(double first, double factor, std::int64_t steps, Location where) {
  train::expect_positive(steps, "a schedule's steps", where);
  train::expect(factor > 0, "a schedule's factor must be positive", where);
  return [=](const Value& step) { return first * pow(factor, step / steps); };
}

Schedule piecewise(double first, std::vector<std::pair<std::int64_t, double>> changes,
                   Location where) {
  for (std::size_t i = 1; i < changes.size(); ++i)
    train::expect(changes[i - 1].first < changes[i].first, "a schedule's steps must rise", where);
  return [=](const Value& step) {
    Value rate = zeros_like(step) + first;
    for (const auto& [from, next] : changes) rate = weft::where(step >= from, next, rate);
    return rate;
  };
}

Schedule warm_up(std::int64_t steps, Schedule then, Location where) {
  train::expect_positive(steps, "a schedule's steps", where);
  train::expect(static_cast<bool>(then), "a warm-up needs a schedule to follow", where);
  return [=](const Value& step) {
    return then(maximum(step - steps, 0)) * minimum((step + 1) / steps, 1);
  };
}

}  // namespace weft::schedule
