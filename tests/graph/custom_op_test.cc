#include <catch2/catch.hpp>

#include <cmath>
#include <stdexcept>

#include "import/imported.h"
#include "support/elements.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

using Catch::Contains;
using Shapes = std::vector<Shape>;

CustomOp power_on_host() {
  return {
      .schema = "Power(x: f64) -> (y: f64); exponent: int = 2",
      .shape =
          [](const Shapes& inputs, const NodeAttrs&) {
            if (inputs[0].rank() != 1) throw std::invalid_argument("x must be a vector");
            return inputs;
          },
      .gradient =
          [](const Values& x, const Values&, const Values& dy, const NodeAttrs& attrs) {
            const auto exponent = attrs.get<std::int64_t>("exponent");
            return Values{dy[0] * exponent * apply("Power", x, {{"exponent", exponent - 1}})[0]};
          },
      .host =
          [](const Tensors& inputs, const NodeAttrs& attrs) {
            const Tensor y = inputs[0].clone();
            for (double& x : y.data<double>()) x = std::pow(x, attrs.get<std::int64_t>("exponent"));
            return Tensors{y};
          },
  };
}

CustomOp sum_and_product() {
  return {
      .schema = "SumAndProduct(a: T, b: T) -> (sum: T, product: T); T: float_types",
      .compose =
          [](const Values& in, const NodeAttrs&) {
            return Values{in[0] + in[1], in[0] * in[1]};
          },
  };
}

// A graph with an op of the user's, and the input "x", which is fed 2 and 3.
struct Extended {
  explicit Extended(CustomOp op) { define_op(graph, std::move(op)); }
  Numbers operator()(const Value& y, const SessionOptions& options = {}) const {
    const RunSpec spec = {.feeds = {{y.graph().value("x"), Tensor::of<double>({2, 3})}},
                          .fetches = {y}};
    return numbers_in(Session(y.graph(), options).run(spec)[0]);
  }

  Graph graph;
  Value x = graph.input("x", f64, {dynamic});
};

TEST_CASE("a user's host op runs among other ops, and is differentiated twice") {
  const auto options = GENERATE(SessionOptions{}, SessionOptions{.optimize = false},
                                SessionOptions{.cpu_devices = 3, .scatter_seed = 1});
  const Extended run(power_on_host());
  const Value y = apply("Power", {run.x + 1}, {{"exponent", 3}})[0] - apply("Power", {run.x})[0];
  const Value slope = gradients(y, run.x)[0];
  CHECK(y.shape() == Shape{dynamic});
  CHECK(run(y, options) == Numbers{23, 55});
  CHECK(run(slope, options) == Numbers{23, 42});
  CHECK(run(gradients(slope, run.x)[0], options) == Numbers{16, 22});
}

TEST_CASE("a user's op is checked at the user's line") {
  Extended run(power_on_host());
  CHECK_THROWS_WITH(apply("Power", {run.graph.input("m", f64, {2, 2})}),
                    Contains("custom_op_test.cc") && Contains("x must be a vector"));
  CHECK_THROWS_WITH(apply("Power", {cast(run.x, f32)}), Contains("must be f64, got f32"));
  CHECK_THROWS_WITH(apply("Power", {run.x}, {{"exponent", "two"}}), Contains("exponent"));
  CHECK_THROWS_WITH(apply("Power", {Graph().input("x", f64, {1})}), Contains("NOT_FOUND"));
}

TEST_CASE("what a user's host function gets wrong is an error that names the node") {
  const auto fails_with = [](const std::function<Tensors(const NodeAttrs&)>& host,
                             const char* message) {
    CustomOp op = power_on_host();
    op.host = [&](const Tensors&, const NodeAttrs& attrs) { return host(attrs); };
    const Extended run(op);
    CHECK_THROWS_WITH(run(apply("Power", {run.x})[0]), Contains("\"Power\"") && Contains(message));
  };
  fails_with([](auto&) -> Tensors { throw std::runtime_error("no luck"); }, "no luck");
  fails_with([](auto&) -> Tensors { throw Error(Code::unavailable, "later"); }, "UNAVAILABLE");
  fails_with([](auto&) { return Tensors{}; }, "has 1 outputs, but its host function gave 0");
  fails_with([](auto&) { return Tensors(1); }, "left output 0 empty");
  fails_with([](auto&) { return Tensors{Tensor(f32, {2})}; }, "must be f64[2]");
  fails_with([](auto&) { return Tensors{Tensor(f64, {3})}; }, "gave f64[3]");
  fails_with([](const NodeAttrs& attrs) { return Tensors{attrs.get<Tensor>("table")}; },
             "no attribute \"table\"");
}

TEST_CASE(
    "a user's op without a shape rule may give any shape, and has no gradient unless given one") {
  const Extended run({
      .schema = "Tail(x: f64) -> (y: f64)",
      .host = [](const Tensors& in,
                 const NodeAttrs&) { return Tensors{in[0].rows(1, in[0].count() - 1)}; },
  });
  const Value y = apply("Tail", {run.x})[0];
  CHECK_FALSE(y.shape().has_rank());
  CHECK(run(y * 2) == Numbers{6});
  CHECK_THROWS_WITH(gradients(y, run.x), Contains("Tail") && Contains("gradient"));
}

TEST_CASE("a tensor that a user's op keeps is never changed by a step or its caller") {
  const Tensor kept = Tensor::of<double>({1, 2});
  Extended run({.schema = "Kept() -> (y: f64)",
                .host = [&](const Tensors&, const NodeAttrs&) { return Tensors{kept}; }});
  const Value y = run.graph.apply("Kept", {})[0];
  const Variable v = run.graph.variable("v", Tensor(f64, {2}));
  Session session(run.graph);
  session.run({.fetches = {y}, .effects = {v.assign(y)}})[0].data<double>()[0] = 100;
  session.run({.effects = {v.assign_add(1)}});
  CHECK(numbers_in(kept) == Numbers{1, 2});
}

TEST_CASE("each node of a user's op runs once in each step") {
  int calls = 0;
  Extended run({.schema = "Tick() -> (count: i32)", .host = [&](const Tensors&, const NodeAttrs&) {
                  return Tensors{Tensor::scalar(++calls)};
                }});
  const Value total = run.graph.apply("Tick", {})[0] + run.graph.apply("Tick", {})[0];
  const Step step = Session(run.graph, {.threads = 1}).prepare({.fetches = {total}});
  CHECK(calls == 0);
  CHECK(step()[0].item<int>() == 1 + 2);
  CHECK(step()[0].item<int>() == 3 + 4);
}

TEST_CASE("a composed op has the values, shapes and gradient of its ops") {
  const Extended run(sum_and_product());
  const Values ys = apply("SumAndProduct", {run.x, run.x * 10});
  CHECK(ys[1].shape() == Shape{dynamic});
  CHECK(run(ys[0]) == Numbers{22, 33});
  CHECK(run(ys[1]) == Numbers{40, 90});
  CHECK(run(gradients(ys[0] + ys[1], run.x)[0]) == Numbers{51, 71});
}

TEST_CASE("a composed op's own gradient replaces that of its ops") {
  CustomOp op = sum_and_product();
  op.gradient = [](const Values&, const Values& ys, const Values& dy, const NodeAttrs&) {
    return Values{dy[0] * 100 + dy[1] * ys[0]};
  };
  const Extended run(op);
  const Values ys = apply("SumAndProduct", {run.x, run.x});
  CHECK(run(ys[1]) == Numbers{4, 9});
  CHECK(run(gradients(ys[0], run.x)[0]) == Numbers{100, 100});
  CHECK(run(gradients(ys[0] + ys[1] * 2, run.x)[0]) == Numbers{108, 112});

  const ScratchFolder folder;
  write_graph(run.graph, folder / "graph.pb");
  const Graph loaded = read_graph(folder / "graph.pb");
  CHECK(run(gradients(loaded.value(ys[0].name()), loaded.value("x"))[0]) == Numbers{100, 100});
}

TEST_CASE("a composition may use only its arguments, and must fit its schema") {
  Value outer;
  const Extended run({
      .schema = "Bad(x: f64) -> (y: f64); captures: bool",
      .compose =
          [&](const Values& in, const NodeAttrs& attrs) {
            return Values{attrs.get<bool>("captures") ? in[0] + outer : cast(in[0], f32)};
          },
  });
  outer = run.x;
  CHECK_THROWS_WITH(apply("Bad", {run.x}, {{"captures", true}}),
                    Contains("only its own arguments"));
  CHECK_THROWS_WITH(apply("Bad", {run.x}, {{"captures", false}}), Contains("gave f32"));
  CHECK(run(run.x + 1) == Numbers{3, 4});
}

TEST_CASE("a saved graph needs a user's host ops, but not the composed ones") {
  const ScratchFolder folder;
  const Extended run(power_on_host());
  define_op(run.graph, sum_and_product());
  named("composed", apply("SumAndProduct", {run.x, run.x})[1]);
  named("hosted", apply("Power", {run.x}, {{"exponent", 3}})[0]);
  write_graph(run.graph, folder / "graph.pb");

  const Graph plain = read_graph(folder / "graph.pb");
  CHECK(run(plain.value("composed")) == Numbers{4, 9});
  CHECK_THROWS_WITH(run(plain.value("hosted")), Contains("UNIMPLEMENTED") && Contains("Power"));
  const Graph prepared;
  define_op(prepared, power_on_host());
  CHECK(run(read_graph(folder / "graph.pb", prepared).value("hosted")) == Numbers{8, 27});
}

TEST_CASE("a composition supplies an op that a loaded file needs") {
  const Graph graph;
  define_op(graph, sum_and_product());
  imported(placeholder_text("x", "DT_DOUBLE") + node_text("both", "SumAndProduct", {"x", "x"}),
           graph);
  const Extended run(power_on_host());
  CHECK(run(graph.value("both:1")) == Numbers{4, 9});
  CHECK(run(gradients(graph.value("both:1"), graph.value("x"))[0]) == Numbers{4, 6});
}

TEST_CASE("define_op refuses a malformed definition or a name that is taken") {
  const auto define = [](const char* schema) {
    CustomOp op = power_on_host();
    op.schema = schema;
    define_op(Graph(), op);
  };
  CHECK_THROWS_WITH(define("Relu(x: f32) -> (y: f32)"), Contains("ALREADY_EXISTS"));
  CHECK_THROWS_WITH(define("Mine(x: f32)"), Contains("needs \"->\""));
  CHECK_THROWS_WITH(define("Mine(x: T) -> ()"), Contains("no type called T"));
  CHECK_THROWS_WITH(define("_Mine() -> ()"), Contains("capital letter"));
  CHECK_THROWS_WITH(define("Mine(v: variable) -> ()"), Contains("variable"));
  CHECK_THROWS_WITH(define_op(Graph(), {.schema = "Mine() -> ()"}),
                    Contains("either a host function"));
}

}  // namespace
}  // namespace weft::test
