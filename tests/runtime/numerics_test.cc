#include <catch2/catch.hpp>

#include <algorithm>

#include "weft/weft.h"

namespace weft {
namespace {

using Catch::Contains;

TEST_CASE("check_numerics names the line whose op, or whose gradient, is the first not finite") {
  Graph g;
  const Value x = g.input("x", f32, {1});
  const int line = __LINE__ + 1;
  const Value root = sqrt(x);
  const Value y = sum(root * 2), slope = gradients(y, x)[0];
  const auto place = Contains("numerics_test.cc:" + std::to_string(line));
  Session session(g, {.check_numerics = true});
  const Step forward = session.prepare({{x}, {y}}), backward = session.prepare({{x}, {slope}});

  CHECK_THROWS_WITH(forward({Tensor::of<float>({-1})}), place && Contains(root.name()));
  CHECK(forward({Tensor::of<float>({0})})[0].item<float>() == 0);
  CHECK_THROWS_WITH(backward({Tensor::of<float>({0})}), place && Contains("gradient"));
  CHECK(backward({Tensor::of<float>({4})})[0].item<float>() == 0.5f);
}

TEST_CASE("training repeats bit for bit with a given number of threads") {
  const int threads = GENERATE(1, 2, 3);
  Graph g;
  const Value images = random_normal(g, {16, 24, 24, 16});
  const Value features = relu(Conv2D(32, {3, 3})(images));
  const Value outputs = Dense(200)(reshape(features, {16, -1}));
  const Effect update = Adam().minimize(mean(outputs * outputs));
  const auto train = [&] {
    const Step step =
        Session(g, {.threads = threads}).prepare({.fetches = {outputs}, .effects = {update}});
    for (int i = 0; i < 3; ++i) step();
    return step()[0];
  };
  const Tensor first = train();
  for (int run = 0; run < 3; ++run) {
    const Tensor again = train();
    CHECK(std::ranges::equal(again.bytes(), first.bytes()));
  }
}

}  // namespace
}  // namespace weft
