#include "graph/build/functional.h"
#include "support/formulas.h"

namespace weft::testing {
namespace {

using Catch::Contains;

const Scenario scenario{"If",
                        "StatelessIf",
                        "Case",
                        "StatelessCase",
                        "Switch",
                        "Merge",
                        "ControlTrigger",
                        "OptionalNone",
                        "Assert",
                        "PartitionedCall",
                        "StatefulPartitionedCall"};

Value called(const char* op, const Values& arguments, const BuildBody& body) {
  FunctionRef function;
  {
    FunctionBuilder builder(arguments[0].graph(), "callee");
    function = builder.finish(body(add_parameters(builder, types_of(arguments))));
  }
  return weft::apply(
      op, arguments,
      {{"f", make_attr(function)}, {"Tout", dtypes_of(types_of(function->results))}})[0];
}

// log(x) * y where the sum of x is positive, and otherwise x * x.
Value switched(const Value& x, const Value& y) {
  const Value is_positive = sum(x) > 0;
  const Values xs = apply("Switch", {x, is_positive});
  const Values ys = apply("Switch", {y, is_positive});
  return apply("Merge", {xs[0] * xs[0], log(xs[1]) * ys[1]})[0];
}

TEST_CASE("cond runs one branch, on values from outside") {
  const Formula formula = [](const Values& in) {
    return cond(
        sum(in[0]) > 0, [&] { return in[0] * in[1]; }, [&] { return square(in[0]) - 1; });
  };
  CHECK(evaluate(formula, {values({1, 2}), real(3)}) == Numbers{3, 6});
  CHECK(evaluate(formula, {values({1, -2}), real(3)}) == Numbers{0, 3});
  check_derivatives(formula, {values({0.3, 0.5}), real(0.7)});
  check_derivatives(formula, {values({0.3, -0.5}), real(0.7)});
}

TEST_CASE("branches nest, and may give other shapes") {
  const Formula formula = [](const Values& in) {
    const auto inner = [&] {
      return cond(
          in[1] > 1, [&] { return exp(in[0] * in[1]); }, [&] { return sum(tanh(in[0])); });
    };
    return cond(in[1] > 0, inner, [&] { return concat({in[0], sin(in[0])}, 0); });
  };
  CHECK(evaluate(formula, {values({0, 0}), real(2)}) == Numbers{1, 1});
  CHECK(evaluate(formula, {values({0, 0}), real(0.5)}) == Numbers{0});
  CHECK(evaluate(formula, {values({0, 0}), real(-1)}) == Numbers{0, 0, 0, 0});
  check_derivatives(formula, {values({0.2, -0.4}), real(GENERATE(1.5, 0.5, -1.0))});
}

TEST_CASE("the branch that is not taken cannot fail, nor spoil the gradient") {
  const Formula slope = [](const Values& in) {
    const Value y = cond(
        in[0] > 0, [&] { return sqrt(in[0]) + gather(in[1], scalar(in[0], 7)); },
        [&] { return in[0] * 2; });
    return gradients(y, in[0])[0];
  };
  CHECK(evaluate(slope, {real(-4), values({1})}) == Numbers{2});
}

TEST_CASE("switch_case takes the last branch for an index out of range") {
  const Formula formula = [](const Values& in) {
    return switch_case(
        in[1], {[&] { return Values{in[0] * in[0]}; }, [&] { return Values{ones_like(in[0])}; },
                [&] { return Values{in[0] * in[0] * in[0]}; }})[0];
  };
  const auto [index, expected] =
      GENERATE(table<int, double>({{0, 4}, {1, 1}, {2, 8}, {9, 8}, {-1, 8}}));
  CHECK(evaluate(formula, {real(2), integer(index)}) == Numbers{expected});
  check_derivatives(formula, {real(0.8), integer(index)});
}

TEST_CASE("a branch's effects all run, in order, and only if it is taken") {
  Graph graph;
  const Value index = graph.input("index", i32, {});
  const Variable v = graph.variable("v", real(1));
  const auto update = [&] {
    v.assign_add(2);
    v.assign(v * 10);
    return Values{scalar(index, 0)};
  };
  const auto nothing = [&] { return Values{scalar(index, 1)}; };
  const Values taken = GENERATE(true, false) ? cond(index < 1, update, nothing)
                                             : switch_case(index, {update, nothing});
  Session session(graph);
  session.run({.feeds = {{index, integer(1)}}, .fetches = taken});
  CHECK(numbers_in(session.run({.fetches = {v}})[0]) == Numbers{1});
  session.run({.feeds = {{index, integer(0)}}, .fetches = taken});
  CHECK(numbers_in(session.run({.fetches = {v}})[0]) == Numbers{30});
}

TEST_CASE("branches that do not fit are refused at the caller's line") {
  Graph graph;
  const Value p = graph.input("p", boolean, {});
  const Value x = graph.input("x", f32, {2});
  const auto same = [&] { return x; };
  CHECK_THROWS_WITH(cond(x, same, same), Contains("must be a scalar bool, got f32[2]"));
  CHECK_THROWS_WITH(cond(p, same, [&] { return cast(x, i32); }),
                    Contains("branches_test.cc") && Contains("must be f32, but its function"));
  CHECK_THROWS_WITH(cond(
                        p, [&] { return Values{x}; },
                        [&] {
                          return Values{x, x};
                        }),
                    Contains("gives 2"));
  CHECK_THROWS_WITH(switch_case(scalar(x, 0), {}), Contains("at least one branch"));
  Value leaked;
  cond(
      p, [&] { return leaked = -x; }, same);
  CHECK_THROWS_WITH(leaked + 1, Contains("cannot be used outside"));
}

TEST_CASE("calls nest, and have gradients") {
  const Formula formula = [](const Values& in) {
    return called("PartitionedCall", in, [](const Values& outer) -> Values {
      const Value inner = called("PartitionedCall", {outer[0] * outer[1]},
                                 [](const Values& x) { return Values{x[0] * x[0] * x[0]}; });
      return {inner + outer[0]};
    });
  };
  CHECK(evaluate(formula, {values({1, 2}), real(2)}) == Numbers{9, 66});
  check_derivatives(formula, {values({0.3, -0.6}), real(1.1)});
}

TEST_CASE("a gather inside a call has a sparse gradient") {
  Graph graph;
  const Variable table = graph.variable("table", values({1, 2, 3}));
  const Value rows = called("StatefulPartitionedCall",
                            {table.handle(), graph.constant(ints({2, 2}))}, [](const Values& in) {
                              return weft::apply("ResourceGather", in, {{"dtype", f64}});
                            });
  const Value dense = gradients(square(rows), table)[0];
  const auto sparse = sparse_rows(dense);
  REQUIRE(sparse);
  const Tensors got = Session(graph).run({.fetches = {dense, sparse->indices}});
  CHECK(numbers_in(got[0]) == Numbers{0, 0, 12});
  CHECK(numbers_in(got[1]) == Numbers{2, 2});
}

TEST_CASE("Switch and Merge have gradients, also inside functions") {
  const Formula bare = [](const Values& in) { return switched(in[0], in[1]); };
  CHECK(evaluate(bare, {values({1, 1}), real(3)}) == Numbers{0, 0});
  CHECK(evaluate(bare, {values({1, -2}), real(3)}) == Numbers{1, 4});
  const Formula in_loop = [](const Values& in) {
    return repeat(3, {in[0]},
                  [&](const Value&, const Values& x) { return Values{switched(x[0], in[1])}; })[0];
  };
  const Formula in_call = [](const Values& in) {
    return called("PartitionedCall", in,
                  [](const Values& x) { return Values{switched(x[0], x[1])}; });
  };
  const Tensors point{values({0.4, GENERATE(0.7, -0.7)}), real(1.2)};
  for (const Formula& formula : {bare, in_loop, in_call}) check_derivatives(formula, point);
}

TEST_CASE("a value that a branch uses without a Switch has a gradient when it is not taken") {
  const Formula formula = [](const Values& in) {
    const Values sides = apply("Switch", {in[0], in[0] > 0});
    const Value never_alive = sides[0] + sides[1];
    return apply("Merge", {never_alive, square(sides[0]), sides[1] * in[1]})[0] * in[1];
  };
  CHECK(evaluate(formula, {real(-2), real(3)}) == Numbers{12});
  check_derivatives(formula, {real(GENERATE(0.7, -0.7)), real(1.2)});
}

TEST_CASE("a ControlTrigger runs after a dead node") {
  const Formula formula = [](const Values& in) {
    Graph graph = in[0].graph();
    const Effect trigger = [&] {
      const auto after = graph.after({-apply("Switch", {in[0], in[0] > 0})[1]});
      return graph.effect("ControlTrigger", {});
    }();
    const auto after = graph.after({trigger});
    return in[0] + 1;
  };
  CHECK(evaluate(formula, {real(-3)}) == Numbers{-2});
}

TEST_CASE("Assert shows its data when it fails") {
  const Formula formula = [](const Values& in) {
    Graph graph = in[0].graph();
    const auto after = graph.after(
        {graph.effect("Assert", {sum(in[0]) > 0, beside(in[0], text("too low")), in[0]})});
    return identity(in[0]);
  };
  CHECK(evaluate(formula, {values({1, 2})}) == Numbers{1, 2});
  CHECK_THAT(failure_of(formula, {values({1, -2})}),
             Contains("assertion failed: \"too low\" [1 -2]"));
}

const OpCases cases([] {
  const auto truth = [](Tensor input, bool expected) {
    return Sample{.inputs = {fixed(std::move(input))}, .expected = {Tensor::scalar(expected)}};
  };
  using Names = std::vector<std::string>;
  return std::vector<OpCase>{
      {
          .op = "ToBool",
          .dtypes = {f32},
          .samples = {truth(real(0.5), true), truth(integer(0), false), truth(ints({0}), true),
                      truth(ints({}), false), truth(text(""), false), truth(text("0"), true)},
      },
      {
          .op = "DeviceIndex",
          .dtypes = {f32},
          .samples = {{.attrs = {{"device_names", Names{"GPU", "CPU"}}}, .expected = {integer(1)}},
                      {.attrs = {{"device_names", Names{"TPU", "GPU"}}}, .expected = {integer(2)}}},
      },
      {
          .op = "FakeParam",
          .dtypes = {f32},
          .samples = {{.attrs = {{"dtype", f32}, {"shape", Shape{dynamic, 2}}},
                       .expected = {values({}, {0, 2})}}},
      },
  };
});

}  // namespace
}  // namespace weft::testing
