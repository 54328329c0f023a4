// No pixel outside a window may spoil its sum.

#include <catch2/catch.hpp>

#include <cmath>

#include "support/elements.h"
#include "weft/weft.h"

namespace weft {
namespace {

constexpr int side = 22;

// The convolution, and its gradients by the images and by the kernel.
Values with_gradients(const Value& x, const Value& kernel, const Value& dy, DType dtype) {
  const Values operands{cast(x, dtype), cast(kernel, dtype)};
  const Value y = conv2d(operands[0], operands[1], {.padding = Padding::same});
  const Values back = gradients(sum(y * cast(dy, dtype)), operands);
  return {y, back[0], back[1]};
}

TEST_CASE("a convolution's error is bounded by each output's own window") {
  const float outlier = GENERATE(0.0F, 1e-6F, 1e4F, 1e20F, -3e35F, INFINITY, NAN);
  const bool is_in_images = GENERATE(true, false);
  const auto [channels, filters] = GENERATE(table<int, int>({{32, 32}, {21, 75}}));
  Graph g;
  // A block of pixels has the outlier. The other operand is zero around it, as under a mask.
  const Tensor block(boolean, {side, side, 1}), around(boolean, {side, side, 1});
  for (int i = 0; i < side * side; ++i) {
    const int distance = std::max(std::abs(i / side - 18), std::abs(i % side - 9));
    block.data<bool>()[i] = distance <= 2;
    around.data<bool>()[i] = distance <= 3;
  }
  const auto marked = [&](int width) {
    return where(g.constant(block), outlier, random_normal(g, {4, side, side, width}));
  };
  const auto masked = [&](int width) {
    return where(g.constant(around), 0, random_normal(g, {4, side, side, width}));
  };
  const Value x = is_in_images ? marked(channels) : masked(channels);
  const Value dy = is_in_images ? masked(filters) : marked(filters);
  const Value kernel = random_normal(g, {3, 3, channels, filters});

  Values fetches = with_gradients(x, kernel, dy, f32);
  for (const Values& more :
       {with_gradients(x, kernel, dy, f64), with_gradients(abs(x), abs(kernel), abs(dy), f64)})
    fetches.insert(fetches.end(), more.begin(), more.end());
  const Profile profile;
  const Tensors all = Session(g, {.device = "cpu"}).run({.fetches = fetches}, {.profile = profile});
  for (int part = 0; part < 3; ++part) {
    const Numbers got = numbers_in(all[part]), exact = numbers_in(all[part + 3]),
                  scale = numbers_in(all[part + 6]);
    int wrong = 0;
    for (std::size_t i = 0; i < got.size(); ++i) {
      wrong += std::isfinite(exact[i]) ? !(std::abs(got[i] - exact[i]) <= 1e-4 * scale[i])
                                       : std::isfinite(got[i]);
    }
    CAPTURE(outlier, is_in_images, part);
    CHECK(wrong == 0);
  }
  CHECK_THAT(profile.table(), Catch::Contains("winograd"));
}

}  // namespace
}  // namespace weft
