#include "weft/init.h"

#include <cmath>

#include "train/numbers.h"
#include "weft/ops/array.h"
#include "weft/ops/math.h"

namespace weft::testing {
namespace {

TEST_CASE("initialisers have the mean, deviation and bound that they promise") {
  // A 5 x 5 kernel from 40 channels to 80.
  const double fan_in = 1000, fan_out = 2000, cut = 0.8796;
  const double glorot = std::sqrt(2 / (fan_in + fan_out)), he = std::sqrt(2 / fan_in);
  struct Row {
    Initializer initializer;
    double mean, deviation, furthest;
  };
  const Row rows[] = {
      {init::zeros(), 0, 0, 0},
      {init::ones(), 1, 0, 0},
      {init::constant(-2.5), -2.5, 0, 0},
      {init::uniform(1, 3), 2, 1 / std::sqrt(3.0), 1},
      {init::normal(0.5, 4), 4, 0.5, NAN},
      {init::truncated_normal(0.5, 4), 4, 0.5 * cut, 1},
      {init::glorot_uniform(), 0, glorot, glorot * std::sqrt(3.0)},
      {init::glorot_normal(), 0, glorot, 2 * glorot / cut},
      {init::he_uniform(), 0, he, he * std::sqrt(3.0)},
      {init::he_normal(), 0, he, 2 * he / cut},
  };
  for (const Row& row : rows) {
    CAPTURE(&row - rows);
    Graph g;
    const Value offsets = g.variable("w", {5, 5, 40, 80}, row.initializer) - row.mean;
    Session session(g);
    const Numbers found =
        fetch(session, stack({mean(offsets), sqrt(mean(square(offsets))), max(abs(offsets))}));
    CHECK(std::abs(found[0]) <= 0.02 * row.deviation);
    CHECK(found[1] == Approx(row.deviation).epsilon(0.01));
    if (!std::isnan(row.furthest)) CHECK(found[2] == Approx(row.furthest).epsilon(0.01));
  }
}

TEST_CASE("initialisers serve every rank and float dtype") {
  const Shape shape = GENERATE(Shape{}, Shape{3}, Shape{0, 2});
  const DType dtype = GENERATE(f16, bf16, f64);
  Graph g;
  const Value w = g.variable("w", shape, init::he_normal(), {dtype});
  const Tensor found = Session(g).run({.fetches = {w}})[0];
  CHECK(found.dtype() == dtype);
  CHECK(found.shape() == shape);
  for (const double number : numbers_in(found)) CHECK(std::abs(number) < 4);
}

TEST_CASE("variables differ from each other, and not from session to session") {
  Graph g;
  const Variable a = g.variable("a", {4}, init::normal()), b = g.variable("b", {4}, init::normal());
  Session first(g), second(g);
  CHECK(fetch(first, a) != fetch(first, b));
  CHECK(fetch(second, b) == fetch(first, b));
}

TEST_CASE("a distribution that cannot be is refused") {
  Graph g;
  CHECK_THROWS_WITH(g.variable("a", {2}, init::uniform(1, -1)), Catch::Contains("low"));
  CHECK_THROWS_WITH(g.variable("b", {2}, init::normal(-1)), Catch::Contains("stddev"));
  CHECK_THROWS_WITH(g.variable("c", {2}, init::normal(), {i32}), Catch::Contains("i32"));
}

}  // namespace
}  // namespace weft::testing
