#include <catch2/catch.hpp>

#include <algorithm>
#include <cmath>
#include <map>

#include "core/tensors.h"
#include "ops/op_case.h"
#include "weft/ops/math.h"
#include "weft/ops/random.h"
#include "weft/session.h"

namespace weft::testing {
namespace {

const Scenario scenario({"RandomShuffle", "StatelessShuffle", "RngReadAndSkip"});

Tensors two_draws(std::uint64_t seed, const SessionOptions& options = {}) {
  Graph g({.seed = seed});
  const Values draws = {random_uniform(g, {8}), random_uniform(g, {8})};
  return Session(g, options).run({.fetches = draws});
}

TEST_CASE("the graph's seed decides the numbers, and each op has its own") {
  const Tensors first = two_draws(1);
  CHECK_FALSE(identical(first[0], first[1]));
  CHECK_FALSE(identical(first[0], two_draws(2)[0]));
  CHECK(identical(first[1], two_draws(1)[1]));
  CHECK(identical(first[1], two_draws(1, {.optimize = false})[1]));
  CHECK(identical(first[1], two_draws(1, {.cpu_devices = 3, .scatter_seed = 5})[1]));
}

TEST_CASE("a stream goes on from step to step, whichever step draws from it") {
  Graph g;
  const Value x = random_normal(g, {8});
  Session session(g), other(g);
  const Step step = session.prepare({.fetches = {x}});
  const Tensor first = step()[0], second = step()[0];
  CHECK_FALSE(identical(first, second));
  CHECK(identical(other.run({.fetches = {x}})[0], first));
  CHECK(identical(other.run({.fetches = {x, x + 1}})[0], second));
}

TEST_CASE("one step's uses of a random value see the same numbers") {
  Graph g;
  const Value x = random_uniform(g, {1000});
  const Value gap = max(abs(x * 2 - x - x));
  CHECK(Session(g).run({.fetches = {gap}})[0].item<float>() == 0);
}

TEST_CASE("the distributions have their moments and their bounds") {
  const DType dtype = GENERATE(f32, f64, f16);
  Graph g;
  const auto moments = [&](const Value& draws) {
    CHECK(draws.dtype() == dtype);
    const Value x = cast(draws, f64);
    const Value all = stack({mean(x), sqrt(mean(square(x - mean(x)))), min(x), max(x)});
    const Tensor found = Session(g).run({.fetches = {all}})[0];
    return std::vector(found.data<double>().begin(), found.data<double>().end());
  };
  const auto flat = moments(random_uniform(g, {100'001}, {-1, 3, dtype}));
  CHECK_THAT(flat, Catch::Matchers::Approx<double>({1, 4 / std::sqrt(12.0), -1, 3}).margin(0.02));

  const auto normal = moments(random_normal(g, {100'001}, {5, 2, dtype}));
  CHECK(normal[0] == Approx(5).margin(0.03));
  CHECK(normal[1] == Approx(2).margin(0.03));
  CHECK(normal[3] > 12);

  const auto truncated = moments(random_truncated_normal(g, {100'001}, {5, 2, dtype}));
  CHECK_THAT(truncated, Catch::Matchers::Approx<double>({5, 2 * 0.8796, 1, 9}).margin(0.03));
}

TEST_CASE("a shuffle moves whole rows, into every order equally often") {
  Graph g;
  const Value rows = g.constant(ints({0, 10, 1, 11, 2, 12}, {3, 2}));
  const Value seed = g.input("seed", i32, {2});
  const Values stream = apply("StatelessRandomGetKeyCounterAlg", {seed});
  const Value shuffled =
      GENERATE(true, false) ? apply("RandomShuffle", {rows})[0]
                            : apply("StatelessShuffle", {rows, stream[0], stream[1], stream[2]})[0];
  const Step step = Session(g).prepare({{seed}, {shuffled}});
  std::map<Dims, int> counts;
  for (int i = 0; i < 1200; ++i) ++counts[to_ints(step({ints({i, 0})})[0])];
  CHECK(counts.size() == 6);
  for (const auto& [order, count] : counts) {
    CHECK(std::ranges::is_permutation(Dims{order[0], order[2], order[4]}, Dims{0, 1, 2}));
    CHECK(Dims{order[1], order[3], order[5]} == Dims{order[0] + 10, order[2] + 10, order[4] + 10});
    CHECK(count == Approx(200).margin(55));
  }
}

TEST_CASE("a shuffle takes strings, scalars and nothing") {
  Graph g;
  const auto shuffle = [&](const Tensor& x) { return apply("RandomShuffle", {g.constant(x)})[0]; };
  const std::vector<std::string> names = {"a", "b", "c", "d"};
  const Tensors found =
      Session(g).run({.fetches = {shuffle(strings(names)), shuffle(real(3)), shuffle(ints({}))}});
  CHECK(std::ranges::is_permutation(found[0].data<std::string>(), names));
  CHECK(found[1].item<double>() == 3);
  CHECK(found[2].count() == 0);
}

TEST_CASE("a generator's variable gives its state and moves on") {
  Graph g;
  const Variable state = g.variable("state", Tensor::of(Dims{-256, 7, 99}));
  const Value delta = g.constant(Tensor::scalar(std::uint64_t{3}));
  const Value read = apply("RngReadAndSkip", {state.handle(), g.constant(integer(1)), delta})[0];
  const Step step = Session(g).prepare({.fetches = {read}});
  CHECK(to_ints(step()[0]) == Dims{-256, 7, 99});
  CHECK(to_ints(step()[0]) == Dims{512, 8, 99});
}

TEST_CASE("an op without seeds differs in each session, unless the session has a seed") {
  Graph g;
  const Value x = apply("RandomUniform", {g.constant(Tensor::of<int>({8}))}, {{"dtype", f32}})[0];
  const auto draw = [&](std::optional<std::uint64_t> seed) {
    return Session(g, {.seed = seed}).run({.fetches = {x}})[0];
  };
  CHECK_FALSE(identical(draw({}), draw({})));
  CHECK(identical(draw(1), draw(1)));
  CHECK_FALSE(identical(draw(1), draw(2)));
}

}  // namespace
}  // namespace weft::testing
