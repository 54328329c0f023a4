// Constants, placeholders, and the ops that hand their inputs on.

#include <catch2/catch.hpp>

#include "ops/array/moves.h"
#include "weft/gradients.h"
#include "weft/ops/array.h"
#include "weft/ops/math.h"
#include "weft/session.h"

namespace weft::testing {
namespace {

using Catch::Contains;

const OpCases cases([] {
  const Tensor x = counting({2, 3});
  std::vector<OpCase> rows{
      {.op = "Const",
       .samples = {{{}, {{"value", x}, {"dtype", f64}}, {x}},
                   {{}, {{"value", text("a")}, {"dtype", DType::string}}, {text("a")}}},
       .rejects = {{{}, {{"value", x}, {"dtype", f32}}, "holds f64 but declares f32"}}},
      {.op = "IdentityN", .samples = {{{x, text("a"), real(2)}, {}, {x, text("a"), real(2)}}}},
      {.op = "PlaceholderWithDefault",
       .dtypes = movable,
       .reference = unchanged,
       .samples = {{{x}, {{"shape", Shape{dynamic, 3}}}}, {{x}, {{"shape", Shape::unknown()}}}},
       .rejects = {{{x}, {{"shape", Shape{dynamic}}}, "declares the shape [?]"}}},
      {.op = "PreventGradient",
       .samples = {{.inputs = {x}, .expected = {x}, .differentiate = false}}},
  };
  add_alike(rows, {"Identity", "Snapshot", "DeepCopy", "GuaranteeConst", "StopGradient"},
            {.dtypes = movable, .reference = unchanged, .samples = {{{x}}, {{counting({0})}}}});
  return rows;
});

const Scenario scenario{"Placeholder", "NoOp"};

TEST_CASE("a placeholder must be fed a tensor that fits it") {
  Graph graph;
  const Value x = graph.input("x", i32, {dynamic});
  const Value y = x + 1;
  Session session(graph);
  CHECK(to_ints(session.run({{{x, ints({1, 2})}}, {y}})[0]) == Dims{2, 3});
  CHECK_THROWS_WITH(session.run({.fetches = {y}}), Contains("must be fed") && Contains("\"x\""));
  CHECK_THROWS_WITH(session.run({{{x, integer(1)}}, {y}}), Contains("[?]"));
  CHECK_THROWS_WITH(session.run({{{x, longs({1})}}, {y}}), Contains("i64"));
}

TEST_CASE("a default does not narrow what may be fed in its place") {
  Graph graph;
  const Value x = apply("PlaceholderWithDefault", {graph.constant(ints({1, 2}))},
                        {{"shape", Shape{dynamic}}})[0];
  CHECK(x.shape() == Shape{dynamic});
  const Value y = x * size_of(x, 0);
  Session session(graph);
  CHECK(to_ints(session.run({.fetches = {y}})[0]) == Dims{2, 4});
  CHECK(to_ints(session.run({{{x, ints({1, 2, 3})}}, {y}})[0]) == Dims{3, 6, 9});
}

TEST_CASE("a NoOp runs what it waits for") {
  Graph graph;
  const Variable count = graph.variable("count", integer(0));
  const Effect both = group({count.assign_add(1), count.assign_add(10)});
  const Value total = count.read();
  Session session(graph);
  CHECK(session.run({.effects = {both}}).empty());
  CHECK(session.run({.fetches = {total}})[0].item<int>() == 11);
}

TEST_CASE("a gradient is stopped or forbidden") {
  Graph graph;
  const Value x = graph.constant(real(3));
  const Values slope = gradients(x * stop_gradient(x), {x});
  CHECK(Session(graph).run({.fetches = slope})[0].item<double>() == 3);
  const Value forbidden = apply("PreventGradient", {x}, {{"message", "not smooth"}})[0];
  CHECK_THROWS_WITH(gradients(forbidden, {x}), Contains("not smooth"));
}

}  // namespace
}  // namespace weft::testing
