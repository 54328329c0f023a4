#include "graph/ir/recomputation.h"

#include <catch2/catch.hpp>

#include "runtime/session/session_access.h"
#include "train/numbers.h"
#include "weft/weft.h"

namespace weft {
namespace {

using testing::near;

constexpr std::int64_t rows = 2048, width = 32;
// What a block's hidden layer takes.
constexpr std::size_t hidden_bytes = rows * 4 * width * sizeof(float);

struct Network {
  explicit Network(bool recomputes, std::int64_t batch, double dropout = 0)
      : x(graph.input("x", f32, {batch, width})) {
    Value h = x;
    const auto block = [&](const Value& in) {
      const Value wide = Dense(4 * width)(LayerNorm()(in));
      const Value active = 0.5 * wide * (1 + erf(wide * 0.7071));
      return in + Dense(width)(dropout > 0 ? Dropout(dropout)(active, Mode::training) : active);
    };
    for (int i = 0; i < 16; ++i) h = recomputes ? recompute(block, h) : block(h);
    loss = mean(square(h));
    fetches = gradients(loss, trainable_variables(loss));
    second_pass = gradients(mean(abs(h)), x)[0];
  }

  Step prepare(std::size_t limit = 0, bool optimize = true) const {
    return Session(graph,
                   {.threads = 1, .optimize = optimize, .device = "cpu", .memory_limit = limit})
        .prepare({{x}, fetches});
  }

  Graph graph;
  Value x, loss, second_pass;
  Values fetches;
};

Tensor input(std::int64_t batch = rows) {
  Graph g;
  return Session(g).run({.fetches = {random_normal(g, {batch, width})}})[0];
}

int repeated(const Step& step, std::string_view op, const Tensors& feeds = {}) {
  return int(std::ranges::count_if(step_graph(step, feeds).nodes, [&](const Node& node) {
    return is_repeat(node) && node.is(op);
  }));
}

TEST_CASE("a recomputed block gives the same gradients, with the same dropout") {
  const auto [batch, optimize] =
      GENERATE(table<std::int64_t, bool>({{64, true}, {dynamic, true}, {64, false}}));
  const Step step = Network(true, batch, 0.25).prepare(0, optimize);
  CHECK(repeated(step, "MatMul") >= 16);
  CHECK_THAT(numbers_in(step({input(64)})[0]),
             near(numbers_in(Network(false, batch, 0.25).prepare(0, optimize)({input(64)})[0])));
}

TEST_CASE("a step keeps one value for an activation, and no product is repeated for that") {
  const Step step = Network(false, GENERATE(rows, dynamic)).prepare(100 * hidden_bytes);
  CHECK_NOTHROW(step({input()}));
  CHECK(repeated(step, "Erf", {input()}) == 16);
  CHECK(repeated(step, "MatMul", {input()}) == 0);
}

TEST_CASE("a step recomputes as much as its memory limit needs") {
  const Network network(false, GENERATE(rows, dynamic));
  const Numbers expected = numbers_in(network.prepare()({input()})[0]);
  int earlier = 0;
  for (const std::size_t layers : {40, 18}) {
    const Step step = network.prepare(layers * hidden_bytes);
    CHECK_THAT(numbers_in(step({input()})[0]), near(expected));
    const int products = repeated(step, "MatMul", {input()});
    CHECK(products > std::exchange(earlier, products));
  }
  CHECK_THROWS_WITH(network.prepare(2 * hidden_bytes)({input()}), Catch::Contains("memory limit"));
}

TEST_CASE("a weight's gradient does not keep its activations until the update") {
  Network network(true, GENERATE(rows, dynamic));
  const Effect update = SGD().minimize(network.loss);
  Session session(network.graph,
                  {.threads = 1, .device = "cpu", .memory_limit = 18 * hidden_bytes});
  CHECK_NOTHROW(session.run({.feeds = {{network.x, input()}}, .effects = {update}}));
}

TEST_CASE("a large variable is drawn in little more than its own memory, and as a small one is") {
  const auto dtype = GENERATE(f32, f64);
  const auto draw = [&](std::int64_t count, std::int64_t first, std::size_t limit) {
    Graph g;
    const Variable w = g.variable("w", {count}, init::normal(0.1), {.dtype = dtype});
    Session session(g, {.device = "cpu", .memory_limit = limit});
    return testing::fetch(session, slice(w, {first}, {9}));
  };
  // These span the end of a part.
  constexpr std::int64_t first = (2 << 20) - 4, large = 8 << 20;
  CHECK(draw(large, first, large * size_of(dtype) * 3 / 2) == draw(3 << 20, first, 0));
}

TEST_CASE("two backward passes do not keep what they recompute for each other") {
  Network network(true, rows);
  network.fetches.push_back(network.second_pass);
  CHECK_NOTHROW(network.prepare(36 * hidden_bytes)({input()}));
}

TEST_CASE("a small batch is not recomputed for a large one's sake") {
  const Step step = Network(false, dynamic).prepare(18 * hidden_bytes);
  CHECK(repeated(step, "MatMul", {input()}) > 0);
  CHECK(repeated(step, "MatMul", {input(16)}) == 0);
}

TEST_CASE("nothing that changes state is recomputed") {
  Graph g;
  const Variable runs = g.variable("runs", Tensor::scalar(0.0F));
  const Value x = g.constant(Tensor::scalar(0.5F));
  const Value y = recompute(
      [&](const Value& in) {
        const auto after = g.after({runs.assign_add(1)});
        return sin(sin(in * runs.read()));
      },
      x);
  Session session(g);
  CHECK_THAT(testing::fetch(session, gradients(y, x)[0]),
             near({std::cos(std::sin(0.5)) * std::cos(0.5)}));
  CHECK(testing::fetch(session, runs) == Numbers{1});
}

}  // namespace
}  // namespace weft
