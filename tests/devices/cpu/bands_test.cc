// Chains that run in bands give what their ops give one by one.

#include <catch2/catch.hpp>

#include "support/elements.h"
#include "weft/weft.h"

namespace weft {
namespace {

void check_in_bands(const Value& result, const std::string& chain) {
  const Numbers expected =
      numbers_in(Session(result.graph(), {.optimize = false}).run({.fetches = {result}})[0]);
  for (const int threads : {1, 2, 3}) {
    const Profile profile;
    const Numbers actual = numbers_in(Session(result.graph(), {.threads = threads})
                                          .run({.fetches = {result}}, {.profile = profile})[0]);
    REQUIRE(actual.size() == expected.size());
    double worst = 0;
    for (std::size_t i = 0; i < actual.size(); ++i)
      worst = std::max(worst, std::abs(actual[i] - expected[i]) / (1 + std::abs(expected[i])));
    CHECK(worst < 1e-3);
    if (threads == 1) CHECK_THAT(profile.table(), Catch::Contains("in bands: " + chain));
  }
}

TEST_CASE("attention with capped scores runs in bands of queries") {
  const auto [batch, queries, keys] = GENERATE(table<int, int, int>({{2, 40, 33}, {1, 301, 1100}}));
  Graph g;
  const Value q = random_normal(g, {batch, queries, 3, 8});
  const Value k = random_normal(g, {batch, keys, 3, 8}), v = random_normal(g, {batch, keys, 3, 5});
  const Value mask = random_normal(g, {batch, 1, queries, keys});
  const Value weights = softmax(tanh(einsum("bqhd,bkhd->bhqk", {q, k})) * 3 + mask);
  check_in_bands(reshape(einsum("bhqk,bkhd->bqhd", {weights, v}), {-1, 15}), "matmul map matmul");
}

TEST_CASE("an inverted residual runs in bands of image rows") {
  const auto [size, stride, dilation, padding] = GENERATE(table<int, int, int, const char*>(
      {{3, 1, 1, "SAME"}, {3, 2, 1, "SAME"}, {5, 2, 1, "VALID"}, {3, 1, 2, "SAME"}}));
  Graph g;
  const auto weights = [&](const char* name, const Shape& shape) {
    return g.variable(name, shape, init::glorot_uniform());
  };
  const Value images = random_normal(g, {2, 71, 67, 12});
  const Value wide = conv2d(images, weights("expand", {1, 1, 12, 72})) + weights("bias", {72});
  const Value mixed =
      apply("DepthwiseConv2dNative", {wide * sigmoid(wide), weights("mix", {size, size, 72, 1})},
            {{"strides", Dims{1, stride, stride, 1}},
             {"dilations", Dims{1, dilation, dilation, 1}},
             {"padding", padding}})[0];
  const Value narrow = conv2d(relu(mixed), weights("project", {1, 1, 72, 12}));
  check_in_bands(stride == 1 ? narrow + images : narrow, "matmul map depthwise matmul");
}

}  // namespace
}  // namespace weft
