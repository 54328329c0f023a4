#include "weft/lbfgs.h"

#include "train/numbers.h"
#include "weft/weft.h"

namespace weft::testing {
namespace {

using Catch::Contains;

TEST_CASE("L-BFGS finds the minimum of Rosenbrock's function, and again after a restart") {
  Graph g;
  const Variable x = g.variable("x", Tensor::scalar(-1.2)),
                 y = g.variable("y", Tensor::scalar(1.0));
  Session session(g);
  LBFGS lbfgs(session, 100 * square(y - square(x)) + square(1 - x));
  CHECK(lbfgs.loss() == Approx(24.2));
  CHECK(lbfgs.minimize(100) < 1e-16);
  CHECK_THAT(fetch(session, stack({x, y})), near({1, 1}, 1e-7));
  CHECK(lbfgs.evaluations() < 120);

  set_variable(session, "x", Tensor::scalar(2.0));
  lbfgs.restart();
  CHECK(lbfgs.minimize(0) == Approx(901));
  CHECK(lbfgs.minimize() < 1e-16);
}

TEST_CASE("L-BFGS fits fed data by least squares, and leaves a frozen variable") {
  Graph g;
  const Value x = g.input("x", f32, {dynamic, 2}), y = g.input("y", f32, {dynamic, 1});
  const Variable w = g.variable("w", {2, 1}, init::zeros()),
                 offset = g.variable("offset", {}, init::ones());
  offset.set_trainable(false);
  Session session(g);
  LBFGS lbfgs(session, sum(square(matmul(x, w) + offset - y)),
              {.feeds = {{x, Tensor::of<float>({1, 0, 1, 1, 1, 2}, {3, 2})},
                         {y, Tensor::of<float>({7, 1, 1}, {3, 1})}},
               .variables = {w, offset}});
  // The normal equations give 5 and -3.
  CHECK(lbfgs.minimize() == Approx(6));
  CHECK_THAT(fetch(session, w), near({5, -3}, 2e-3));
  CHECK(fetch(session, offset) == Numbers{1});
}

TEST_CASE("L-BFGS stays where the gradient is zero, and backs away from where the loss is NaN") {
  Graph g;
  const Variable flat = g.variable("flat", Tensor::scalar(0.0)),
                 x = g.variable("x", Tensor::scalar(0.5));
  Session session(g);
  CHECK(!LBFGS(session, square(flat)).iterate());
  LBFGS(session, 100 * x - log(x)).minimize();
  CHECK_THAT(fetch(session, stack({flat, x})), near({0, 0.01}, 1e-6));
}

TEST_CASE("L-BFGS refuses what it cannot do") {
  Graph g;
  const Variable w = g.variable("w", {2}, init::zeros()),
                 half = g.variable("half", {}, init::ones(), {f16});
  const Session session(g);
  CHECK_THROWS_WITH(LBFGS(session, w), Contains("must be a scalar") && Contains("lbfgs_test.cc"));
  CHECK_THROWS_WITH(LBFGS(session, half), Contains("needs f32 or f64"));
  CHECK_THROWS_WITH(LBFGS(session, sum(w), {.history = 0}), Contains("history"));
  CHECK_THROWS_WITH(LBFGS(session, sum(w), {.variables = {w, w}}), Contains("listed twice"));
  CHECK_THROWS_WITH(LBFGS(session, g.input("x", f32, {})), Contains("no trainable variable"));
  CHECK_THROWS_WITH(LBFGS(Session(Graph()), sum(w)), Contains("session's graph"));
  CHECK_THROWS_WITH(LBFGS(session, sum(log(w))).iterate(), Contains("not finite"));
}

}  // namespace
}  // namespace weft::testing
