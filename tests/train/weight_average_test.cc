#include "weft/weight_average.h"

#include "train/numbers.h"
#include "weft/weft.h"

namespace weft::testing {
namespace {

using Catch::Contains;

TEST_CASE("the average follows the weights after each update, and is swapped in and out") {
  const bool warm_up = GENERATE(false, true);
  const DType dtype = GENERATE(f32, f16);
  Graph g;
  const Variable w = g.variable("w", {}, init::constant(8), {dtype});
  const WeightAverage average({w}, {.decay = 0.3, .warm_up = warm_up});
  const Effect update = average.update({SGD({1}).minimize(w)}), in = average.swap_in(),
               out = average.swap_out();
  Session session(g, {.optimize = GENERATE(true, false)});
  const auto after = [&](const Effect& effect) {
    session.run({.effects = {effect}});
    return fetch(session, w)[0];
  };
  CHECK(after(in) == 8);
  double expected = 7;
  for (int n = 0; n < 5; ++n) {
    CHECK(after(update) == 7 - n);
    const double decay = warm_up ? std::min(0.3, (1. + n) / (10 + n)) : 0.3;
    expected = decay * expected + (1 - decay) * (7 - n);
    for (int again = 0; again < 2; ++again)
      CHECK(after(in) == Approx(expected).epsilon(dtype == f16 ? 1e-3 : 1e-6));
    for (int again = 0; again < 2; ++again) CHECK(after(out) == 7 - n);
  }
  CHECK(get_variable(session, "average/w/value").item<float>() == Approx(expected));
  after(in);
  CHECK_THROWS_WITH(after(update), Contains("swapped in"));
}

TEST_CASE("an average refuses what it cannot take") {
  Graph g;
  const Variable w = g.variable("w", {}, init::ones()), count = g.variable("n", Tensor::scalar(1));
  CHECK_THROWS_WITH(WeightAverage({w}, {.decay = 1}),
                    Contains("decay") && Contains("weight_average_test.cc"));
  CHECK_THROWS_WITH(WeightAverage(Variables()), Contains("no variable"));
  CHECK_THROWS_WITH(WeightAverage({w, w}), Contains("listed twice"));
  CHECK_THROWS_WITH(WeightAverage({count}), Contains("does not hold floats"));
  CHECK_THROWS_WITH(WeightAverage({w, Graph().variable("v", {}, init::ones())}),
                    Contains("another graph"));
}

}  // namespace
}  // namespace weft::testing
