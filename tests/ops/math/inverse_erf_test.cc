#include <catch2/catch.hpp>

#include <cmath>
#include <numbers>

#include "support/elements.h"
#include "weft/weft.h"

namespace weft {
namespace {

TEST_CASE("quantiles of the normal distribution hold far into its tail") {
  const DType dtype = GENERATE(f32, f64);
  Numbers chances;
  for (double p = 0.45; p > (dtype == f32 ? 1e-37 : 1e-300); p *= 0.6) chances.push_back(p);
  const Tensor given = Tensor::of(chances).cast(dtype);
  Graph g;
  const Numbers got =
      numbers_in(Session(g).run({.fetches = apply("Ndtri", {g.constant(given)})})[0]);
  chances = numbers_in(given);
  for (std::size_t i = 0; i < got.size(); ++i) {
    const long double x = got[i], miss = std::erfc(-x / std::sqrt(2.0L)) / 2 - chances[i];
    const auto density = std::exp(-x * x / 2) / std::sqrt(2 * std::numbers::pi_v<long double>);
    CAPTURE(chances[i]);
    REQUIRE(std::abs(miss / density / x) < (dtype == f32 ? 1e-6 : 3e-15));
  }
}

}  // namespace
}  // namespace weft
