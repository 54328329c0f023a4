#include <cmath>

#include "support/formulas.h"

namespace weft::testing {
namespace {

using Catch::Contains;

TEST_CASE("gradients sum over paths and over broadcast axes, and are zeros where there is none") {
  const Formula formula = [](const Values& in) {
    const Values found = gradients(in[0] * in[1] + in[0] * stop_gradient(in[2]), in);
    return concat({found[0], reshape(found[1], {1}), found[2]}, 0);
  };
  CHECK(evaluate(formula, {values({1, 2}), real(3), values({10, 20})}) == Numbers{13, 23, 3, 0, 0});
}

TEST_CASE("a variable's value stands for the variable where other reads were used") {
  Graph graph;
  const Variable w = graph.variable("w", Tensor::scalar(3.0));
  const Value y = square(w), v = w;
  CHECK(Session(graph).run({.fetches = gradients(y, v)})[0].item<double>() == 6);
}

TEST_CASE("a node may name another op's gradient, and one that is unknown is refused") {
  Graph graph;
  const Value x = graph.constant(Tensor::scalar(0.4));
  const auto gradient_as = [&](const std::string& name) {
    const Value y = 3 * apply("Round", {x}, {{"_gradient_op_type", name}})[0];
    return Session(graph).run({.fetches = gradients(y, x)})[0].item<double>();
  };
  CHECK(gradient_as("Identity") == 3);
  CHECK(gradient_as("Neg") == -3);
  CHECK_THROWS_WITH(gradient_as("Mine"), Contains("Round") && Contains("\"Mine\""));
  CHECK_THROWS_WITH(gradient_as("Mul"), Contains("\"Mul\""));
}

TEST_CASE("what cannot be differentiated is refused") {
  Graph graph;
  const Value x = graph.input("x", f32, {2});
  const Value n = graph.input("n", i32, {});
  CHECK_THROWS_WITH(gradients(x, n), Contains("only floats have gradients"));
  CHECK_THROWS_WITH(gradients(x, Graph().input("z", f32, {})), Contains("another graph"));
  CHECK_THROWS_WITH(vector_jacobian_product({x}, x, {sum(x)}),
                    Contains("must be f32[2], got f32[]") && Contains("gradients_test.cc"));
}

TEST_CASE("a very deep graph is differentiated, also inside a branch") {
  Graph graph;
  const Value x = graph.input("x", f64, {});
  const auto chain = [&] {
    Value y = x;
    for (int i = 0; i < 20'000; ++i) y = y + x;
    return y;
  };
  const Value slope = gradients(chain() + cond(x > 0, chain, [&] { return x; }), x)[0];
  CHECK(numbers_in(Session(graph).run({.feeds = {{x, real(1)}}, .fetches = {slope}})[0]) ==
        Numbers{40'002});
}

TEST_CASE("a vector-Jacobian product weighs each value") {
  const Formula formula = [](const Values& in) {
    return vector_jacobian_product({square(in[0]), sum(in[0])}, in[0], {in[1], sum(in[1])})[0];
  };
  CHECK(evaluate(formula, {values({1, 2}), values({10, 100})}) == Numbers{130, 510});
}

TEST_CASE("a Hessian-vector product") {
  const Formula formula = [](const Values& in) {
    const Values found =
        hessian_vector_product(in[0] * in[0] * in[1], {in[0], in[1]}, {in[2], in[3]});
    return stack(found);
  };
  // The Hessian of x^2 y is [[2y, 2x], [2x, 0]].
  CHECK(evaluate(formula, {real(2), real(3), real(1), real(10)}) == Numbers{46, 4});
}

TEST_CASE("a Jacobian has the axes of the value and then those of the input") {
  const Formula by_matrix = [](const Values& in) {
    return jacobian(sum(in[0] * in[0], {.axes = Dims{1}}), in[0])[0];
  };
  CHECK(evaluate(by_matrix, {values({1, 2, 3, 4}, {2, 2})}) == Numbers{2, 4, 0, 0, 0, 0, 6, 8});
  CHECK(evaluate(by_matrix, {values({}, {0, 2})}).empty());
  check_derivatives(by_matrix, {uniform({2, 2})});

  Graph graph;
  const Variable w = graph.variable("w", values({1, 2, 3}));
  const Values found = jacobian(w * sum(w), {w, graph.constant(real(0))});
  CHECK(found[0].shape() == Shape{3, 3});
  const Tensors got = Session(graph).run({.fetches = found});
  CHECK(numbers_in(got[0]) == Numbers{7, 1, 1, 2, 8, 2, 3, 3, 9});
  CHECK(numbers_in(got[1]) == Numbers{0, 0, 0});
}

TEST_CASE("the Jacobian of a loop's gradient is its Hessian") {
  const Formula hessian = [](const Values& in) {
    const Value cubes =
        repeat(2, in, [&](const Value&, const Values& v) { return Values{v[0] * in[0]}; })[0];
    return jacobian(gradients(cubes, in[0])[0], in[0])[0];
  };
  CHECK(evaluate(hessian, {values({1, 2})}) == Numbers{6, 0, 0, 12});
}

// The usual formula's gradient is inf / inf for a large x.
Value softplus_by_hand(const Value& x) {
  return custom_gradient(log1p(exp(x)), x,
                         [&](const Value& dy) { return Values{dy * sigmoid(x)}; });
}

TEST_CASE("a custom gradient replaces the usual one, and is differentiable") {
  const Formula slope = [](const Values& in) {
    return gradients(softplus_by_hand(in[0]), in[0])[0];
  };
  CHECK(evaluate(slope, {values({0, 1000})}) == Numbers{0.5, 1});
  check_derivatives(
      [](const Values& in) {
        return repeat(
            2, in, [](const Value&, const Values& v) { return Values{softplus_by_hand(v[0])}; })[0];
      },
      {values({-0.5, 0.8})});
}

TEST_CASE("a custom gradient serves variables, and must fit") {
  Graph graph;
  const Variable w = graph.variable("w", values({1.5, 2.5}));
  const Value x = graph.constant(real(2));
  const Value y = custom_gradient(floor(w * x), {w, x}, [](const Value& dy) {
    return Values{dy, {}};
  });
  const Tensors got = Session(graph).run({.fetches = gradients(y * 3, {w, x})});
  CHECK(numbers_in(got[0]) == Numbers{3, 3});
  CHECK(numbers_in(got[1]) == Numbers{0});
  CHECK_THROWS_WITH(custom_gradient(y, x, [](const Value& dy) { return Values{dy}; }),
                    Contains("must be f64[], got f64[2]"));
  CHECK_THROWS_WITH(custom_gradient(y, x, [](const Value&) { return Values(); }),
                    Contains("must give 1 values, got 0"));
}

TEST_CASE("the gradient checker finds the element that is wrong") {
  const DType dtype = GENERATE(f32, f64);
  const auto squaring = [&](const Numbers& factors) {
    return [=](const Values& in) {
      return custom_gradient(square(in[1]), in[1], [&](const Value& dy) {
        return Values{dy * in[1] * beside(dy, values(factors).cast(dtype))};
      });
    };
  };
  const Tensors point{integer(0), values({1, 2, 3}).cast(dtype)};
  CHECK(check_gradients(squaring({2, 2, 2}), point).passed);
  const GradientCheck wrong = check_gradients(squaring({2, 3, 2}), point);
  CHECK_FALSE(wrong.passed);
  CHECK(wrong.input == 1);
  CHECK(wrong.element == 1);
  CHECK(wrong.analytic / wrong.numeric == Approx(1.5).epsilon(0.01));
  CHECK_FALSE(check_gradients(squaring({2, 2, NAN}), point).passed);
  CHECK_THROWS_WITH(check_gradients(squaring({2}), {integer(0)}), Contains("a float input"));
}

}  // namespace
}  // namespace weft::testing
