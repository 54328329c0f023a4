#include "ops/image/filter_taps.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numbers>

namespace weft {
namespace {

struct Filter {
  std::string_view name;
  float radius;
  // At a distance that is within the radius.
  Prim (*weight)(Prim distance);
};

Prim sinc(Prim x) {
  const Prim angle = x * std::numbers::pi;
  return map(Fn::sin, angle) / angle;
}

template <int lobes>
Prim lanczos(Prim x) {
  return where(x <= 1e-3, 1.0, sinc(x) * sinc(x / lobes));
}

Prim keys_cubic(Prim x) {
  return where(x < 1, (1.5 * x - 2.5) * x * x + 1, ((2.5 - 0.5 * x) * x - 4) * x + 2);
}

Prim mitchell_cubic(Prim x) {
  return where(x < 1, (21 * x - 36) * x * x + 16, ((36 - 7 * x) * x - 60) * x + 32) / 18;
}

constexpr Filter filters[] = {
    {"lanczos1", 1, lanczos<1>},
    {"lanczos3", 3, lanczos<3>},
    {"lanczos5", 5, lanczos<5>},
    {"gaussian", 1.5, [](Prim x) { return exp(-2 * x * x); }},
    {"box", 1, [](Prim x) { return (cast(x < 0.5, f32) + cast(x <= 0.5, f32)) / 2; }},
    {"triangle", 1, [](Prim x) { return 1 - x; }},
    {"keyscubic", 2, keys_cubic},
    {"mitchellcubic", 2, mitchell_cubic},
};

}  // namespace

Taps filter_taps(const Lowering& op, int axis, int64_t original, int64_t resized) {
  const Filter& filter =
      *std::ranges::find(filters, op.attr<std::string>("kernel_type"), &Filter::name);
  const float spacing = 1 / op.value(2).data<float>()[axis - 1];
  // A filter that is as wide as the new pixels removes what they cannot show.
  const float width = op.attr<bool>("antialias") ? std::max(spacing, 1.0F) : 1.0F;
  const float reach = filter.radius * width;
  const auto count = static_cast<int64_t>(std::min(std::ceil(2.0 * reach), double(original)));

  const Prim center = (iota(op.program(), f32, {1, resized}, 1) + 0.5) * spacing +
                      narrow(op.in(3), 0, axis - 1, 1) * -spacing;
  const Prim is_inside = (center >= 0) & (center <= original);
  const Prim first = where(is_inside, maximum(floor(center - reach + 0.5), 0), 0);
  const Prim position = first + iota(op.program(), f32, {count, 1}, 0);
  const Prim distance = abs((position + 0.5 - center) * (1 / width));
  const Prim weights = where(is_inside & (position < original) & (distance < filter.radius),
                             filter.weight(distance), 0);
  const Prim total = reduce(Fn::add, weights, {0}, true);
  return {minimum(cast(position, i64), original - 1),
          where(abs(total) >= 1000 * FLT_MIN, weights / total, 0)};
}

}  // namespace weft
