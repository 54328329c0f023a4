#include "support/formulas.h"
#include "support/scratch_folder.h"

namespace weft::testing {
namespace {

using Catch::Contains;

// The change of `formula` as each of its floats moves along its own cosine.
Formula forwards(const Formula& formula) {
  return [=](const Values& in) {
    Values xs, vectors;
    for (const Value& x : in) {
      if (x.dtype() == f64) vectors.push_back(cos(xs.emplace_back(x)));
    }
    return jacobian_vector_product({formula(in)}, xs, vectors)[0];
  };
}

// Under any weights, the tangent must sum to what the gradients give.
void check_against_reverse_mode(const Formula& formula, const Tensors& point) {
  const auto weights = [&](const Values& in) { return stop_gradient(sin(formula(in)) + 2); };
  const Formula by_tangent = [&](const Values& in) {
    return sum(forwards(formula)(in) * weights(in));
  };
  const Formula by_gradients = [&](const Values& in) {
    const Value y = formula(in) * weights(in);
    Value total = beside(y, real(0));
    for (const Value& x : in) {
      if (x.dtype() == f64) total = total + sum(gradients(y, x)[0] * cos(x));
    }
    return total;
  };
  CHECK_THAT(evaluate(by_tangent, point), Catch::Approx(evaluate(by_gradients, point)));
}

TEST_CASE("tangents add up over paths, and are zeros where there is none") {
  const Formula formula = [](const Values& in) {
    const Value twice = 2 * in[0];
    const Values ys{twice * in[1] + in[0] * stop_gradient(in[1]), floor(in[0])};
    return concat(jacobian_vector_product(ys, {in[0], in[1], twice}, {in[0], in[1], in[0]}), 0);
  };
  CHECK(evaluate(formula, {values({1, 2}), real(3)}) == Numbers{18, 36, 0, 0});
}

TEST_CASE("a tangent is differentiable, in either mode") {
  const Formula layer = [](const Values& in) { return softmax(tanh(matmul(in[0], in[1]))); };
  const Tensors point{uniform({2, 3}), uniform({3, 2})};
  check_derivatives(forwards(layer), point);
  check_against_reverse_mode(forwards(layer), point);
}

TEST_CASE("the tangent of a gradient is a Hessian-vector product") {
  const Formula formula = [](const Values& in) {
    const Value slope = gradients(sum(in[0]) * sum(square(in[0])), in[0])[0];
    return jacobian_vector_product({slope}, in[0], {in[1]})[0];
  };
  // The Hessian is {{10, 6}, {6, 14}}.
  CHECK(evaluate(formula, {values({1, 2}), values({1, 10})}) == Numbers{70, 146});
}

TEST_CASE("tangents pass through branches, loops and lists") {
  const Formula formula = [](const Values& in) {
    const Value rows = list_of_rows(in[0]);
    const auto step = [&](const Value& i, const Values& v) {
      const Value h = cond(
          equal(i % 2, 0), [&] { return sin(v[0] * list_get(rows, i)); },
          [&] { return v[0] + in[1]; });
      return Values{h, list_push(v[1], h)};
    };
    return list_stack(
        repeat(3, {beside(in[0], real(1)), empty_list(rows.graph(), f64, {})}, step)[1]);
  };
  const Tensors point{uniform({3}), real(0.3)};
  check_against_reverse_mode(formula, point);
  check_derivatives(forwards(formula), point);
  check_against_reverse_mode([&](const Values& in) { return gradients(formula(in), in[0])[0]; },
                             point);
}

TEST_CASE("tangents pass through vmap, and vmap takes many at once") {
  check_against_reverse_mode(
      [](const Values& in) {
        return vmap([&](const Value& x) { return sum(sin(x * in[1])); }, in[0]);
      },
      {uniform({3, 2}), uniform({2})});
  const Formula many = [](const Values& in) {
    const Value y = in[0] * sum(in[0]);
    return vmap([&](const Value& v) { return jacobian_vector_product({y}, in[0], {v})[0]; }, in[1]);
  };
  CHECK(evaluate(many, {values({1, 2}), values({1, 0, 0, 1}, {2, 2})}) == Numbers{4, 2, 1, 5});
}

TEST_CASE("a tangent sees the variables and the random numbers that the value saw") {
  Graph graph;
  const Variable w = graph.variable("w", real(3)), calls = graph.variable("calls", real(0));
  const Value one = graph.constant(real(1));
  const Value y = repeat(2, {one}, [&](const Value&, const Values& v) {
    calls.assign_add(1);
    return Values{v[0] * w * random_uniform(graph, Dims{}, {.dtype = f64})};
  })[0];
  const Value unused_read = w;
  Session session(graph);
  const Tensors found =
      session.run({.fetches = {y, jacobian_vector_product({y}, w, {one})[0],
                               jacobian_vector_product({square(w)}, unused_read, {one})[0]}});
  CHECK(found[1].item<double>() == Approx(found[0].item<double>() * 2 / 3));
  CHECK(found[2].item<double>() == 6);
  CHECK(session.run({.fetches = {calls}})[0].item<double>() == 2);
}

TEST_CASE("a tangent follows a custom gradient, and passes Switch and Merge") {
  const Formula custom = [](const Values& in) {
    return custom_gradient(floor(in[0]), in[0], [](const Value& dy) { return Values{dy * 7}; });
  };
  CHECK_THAT(evaluate(forwards(custom), {real(0)}), Catch::Approx(Numbers{7}));
  const Formula merged = [](const Values& in) {
    const Values sides = apply("Switch", {in[0], in[0] > 0});
    return apply("Merge", {sides[0] * 2, square(sides[1])})[0];
  };
  for (const double x : {-1.0, 1.5}) check_against_reverse_mode(merged, {real(x)});
}

TEST_CASE("misuse of forward mode is an error that names the node") {
  Graph graph;
  const Value x = graph.input("x", f64, {2}), n = graph.input("n", i32, {2});
  CHECK_THROWS_WITH(jacobian_vector_product({x}, x, {}), Contains("one vector for each"));
  CHECK_THROWS_WITH(jacobian_vector_product({x}, x, {sum(x)}), Contains("\"x\" must be f64[2]"));
  CHECK_THROWS_WITH(jacobian_vector_product({x}, n, {n}), Contains("\"n\" is i32"));
  CHECK_THROWS_WITH(jacobian_vector_product(apply("PreventGradient", {x}), x, {x}),
                    Contains("PreventGradient") && Contains("forbids differentiation"));
}

TEST_CASE("a Jacobian is the same in either mode") {
  // With static shapes this goes forwards, and with dynamic ones backwards.
  const Formula tall = [](const Values& in) {
    return concat(jacobian(concat({in[0] * in[1], square(in[0])}, 0), in), 1);
  };
  CHECK(evaluate(tall, {values({1, 2}), values({3})}) ==
        Numbers{3, 0, 1, 0, 3, 2, 2, 0, 0, 0, 4, 0});

  const Formula clipped = [](const Values& in) {
    const Value y =
        custom_gradient(in[0], in[0], [](const Value& dy) { return Values{minimum(dy, 2)}; });
    return jacobian(stack({y, y * 5}), in[0])[0];
  };
  CHECK(evaluate(clipped, {real(1)}) == Numbers{1, 2});
}

TEST_CASE("each example has its own Jacobian") {
  const Formula formula = [](const Values& in) {
    const Value scale = square(in[1]) + 1;
    return vmap([&](const Value& x) { return jacobian(x * x * scale, x)[0]; }, in[0]);
  };
  CHECK(evaluate(formula, {values({1, 2, 3, 4}, {2, 2}), real(1)}) ==
        Numbers{4, 0, 0, 8, 12, 0, 0, 16});
}

TEST_CASE("a loaded graph's loop has Jacobians in both modes") {
  const test::ScratchFolder folder;
  {
    Graph graph;
    const Value x = graph.input("x", f64, {2});
    const auto step = [&](const Value&, const Values& v) { return Values{v[0] * x}; };
    named("y", repeat(2, {x}, step)[0]);
    write_graph(graph, folder / "graph.pb");
  }
  const Graph graph = read_graph(folder / "graph.pb");
  const Value x = graph.value("x"), y = graph.value("y");
  const Values both{jacobian(y, x)[0], jacobian(stack({y, -y}), x)[0]};
  const Tensors found = Session(graph).prepare({{x}, both})({values({1, 2})});
  CHECK(numbers_in(found[0]) == Numbers{3, 0, 0, 12});
  CHECK(numbers_in(found[1]) == Numbers{3, 0, 0, 12, -3, 0, 0, -12});
}

TEST_CASE("a large Jacobian is made a part at a time") {
  constexpr int count = 1031;
  Graph graph;
  const Value x = graph.input("x", f64, {count});
  const Tensor point = uniform({count});
  const Tensor found = Session(graph).prepare({{x}, jacobian(square(x), x)})({point})[0];
  REQUIRE(found.shape() == Shape{count, count});
  Numbers expected(count * count);
  for (int i = 0; i < count; ++i) expected[i * (count + 1)] = 2 * at(point, {i});
  CHECK((numbers_in(found) == expected));
}

}  // namespace
}  // namespace weft::testing
