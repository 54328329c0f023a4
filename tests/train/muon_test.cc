#include "weft/muon.h"

#include <cmath>

#include "train/numbers.h"
#include "weft/weft.h"

namespace weft::testing {
namespace {

using Catch::Contains;
using Pair = std::array<double, 2>;

// The 3 x 2 matrix, or its transpose, with fixed singular vectors and these values.
Numbers matrix_with(const Pair& values, bool is_tall) {
  constexpr double left[3][2]{{1. / 3, 2. / 3}, {2. / 3, 1. / 3}, {2. / 3, -2. / 3}};
  constexpr double right[2][2]{{0.6, 0.8}, {0.8, -0.6}};
  Numbers elements(6);
  for (int i = 0; i < 3; ++i) {
    for (int j = 0; j < 2; ++j) {
      for (int k = 0; k < 2; ++k)
        elements[is_tall ? 2 * i + j : 3 * j + i] += left[i][k] * values[k] * right[j][k];
    }
  }
  return elements;
}

TEST_CASE("Muon acts on the singular values of its momentum alone") {
  const Shape shape = GENERATE(Shape{3, 2}, Shape{2, 3}, Shape{1, 3, 1, 2});
  const bool nesterov = GENERATE(true, false), is_tall = shape[-1] == 2;
  Graph g;
  Pair weights{1, 2}, velocity{};
  const Variable w = g.variable("w", Tensor::of(matrix_with(weights, is_tall), shape.dims()));
  const Value gradient = g.input("gradient", f64, shape);
  const Effect update =
      Muon({.learning_rate = 0.1, .momentum = 0.5, .nesterov = nesterov, .weight_decay = 0.3})
          .apply({gradient}, {w});
  Session session(g);
  for (const Pair& given : {Pair{0, 0}, Pair{5, 0.25}, Pair{-1, 3}}) {
    session.run(
        {{{gradient, Tensor::of(matrix_with(given, is_tall), shape.dims())}}, {}, {update}});
    Pair way{};
    for (const int k : {0, 1}) {
      velocity[k] = 0.5 * velocity[k] + given[k];
      way[k] = nesterov ? given[k] + 0.5 * velocity[k] : velocity[k];
    }
    for (const int k : {0, 1}) {
      double s = way[k] / std::max(std::hypot(way[0], way[1]), 1e-7);
      for (int i = 0; i < 5; ++i) s = 3.4445 * s - 4.775 * std::pow(s, 3) + 2.0315 * std::pow(s, 5);
      weights[k] -= 0.1 * (0.2 * std::sqrt(3) * s + 0.3 * weights[k]);
    }
    CHECK_THAT(fetch(session, w), near(matrix_with(weights, is_tall), 1e-9).epsilon(1e-9));
  }
}

TEST_CASE("Muon leaves vectors, and matrices outside its mask, to Adam") {
  Graph g;
  const Variable bias = g.variable("bias", {1, 2}, init::zeros()),
                 head = g.variable("head", {2, 2}, init::zeros());
  Session session(g);
  session.run({.effects = {Muon({.learning_rate = 0.5, .orthogonalized = !VariableMask{head}})
                               .minimize(3 * sum(bias) - sum(head))}});
  CHECK_THAT(fetch(session, bias), near({-0.5, -0.5}));
  CHECK_THAT(fetch(session, head), near({0.5, 0.5, 0.5, 0.5}));
}

TEST_CASE("Muon refuses settings out of range") {
  CHECK_THROWS_WITH(Muon({.momentum = 1}), Contains("momentum") && Contains("muon_test.cc"));
  CHECK_THROWS_WITH(Muon({.iterations = 0}), Contains("iterations"));
  CHECK_THROWS_WITH(Muon({.weight_decay = -1}), Contains("weight_decay"));
}

}  // namespace
}  // namespace weft::testing
