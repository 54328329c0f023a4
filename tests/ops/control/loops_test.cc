#include "graph/build/builder.h"
#include "support/formulas.h"

namespace weft::testing {
namespace {

using Catch::Contains;

const Scenario scenario{"While", "StatelessWhile"};

TEST_CASE("a loop runs as often as its data says") {
  const Formula collatz_steps = [](const Values& in) {
    return while_loop(
        {in[0], scalar(in[0], 0)}, [](const Values& v) { return v[0] > 1; },
        [](const Values& v) -> Values {
          return {cond(
                      equal(v[0] % 2, 0), [&] { return v[0] / 2; }, [&] { return v[0] * 3 + 1; }),
                  v[1] + 1};
        })[1];
  };
  CHECK(evaluate(collatz_steps, {integer(27)}) == Numbers{111});
  CHECK(evaluate(collatz_steps, {integer(1)}) == Numbers{0});
}

TEST_CASE("a loop has gradients for its variables and for what it captures") {
  const Formula power = [](const Values& in) {
    return repeat(in[2], {in[0]},
                  [&](const Value&, const Values& x) { return Values{x[0] * in[1]}; })[0];
  };
  const auto [count, factor] = GENERATE(table<int, double>({{0, 1}, {1, 3}, {4, 81}}));
  CHECK(evaluate(power, {values({1, 2}), real(3), integer(count)}) == Numbers{factor, 2 * factor});
  check_derivatives(power, {values({0.4, -0.9}), real(1.1), integer(count)});
}

TEST_CASE("a gradient crosses from variable to variable over the iterations") {
  const Formula formula = [](const Values& in) {
    const Value one = ones_like(in[0]);
    return repeat(4, {one, one, in[0], in[1]}, [&](const Value&, const Values& v) {
      return Values{v[0] * v[1], sin(v[2]), v[2] + v[3], one};
    })[0];
  };
  check_derivatives(formula, {values({0.4, 0.9}), values({0.5, 0.2})});
}

TEST_CASE("loops and branches nest") {
  const Formula formula = [](const Values& in) {
    const auto loop = [&] {
      return repeat(3, {in[0]}, [&](const Value& i, const Values& outer) {
        return repeat(i + 1, outer, [&](const Value& j, const Values& x) {
          return Values{cond(
              equal(j, 1), [&] { return x[0] * in[1]; }, [&] { return x[0] + square(in[1]); })};
        });
      })[0];
    };
    return cond(in[1] > 0, loop, [&] { return in[0] * in[1]; });
  };
  CHECK(evaluate(formula, {values({0, 1}), real(2)}) == Numbers{44, 48});
  check_derivatives(formula, {values({0.1, -0.3}), real(GENERATE(0.6, -0.6))});
}

TEST_CASE("a variable's shape may change where the options say so") {
  const auto doubling = [](const LoopOptions& options) {
    return [=](const Values& in) {
      return while_loop(
          in, [](const Values& v) { return size_of(v[0], 0) < 4; },
          [](const Values& v) {
            return Values{concat({v[0], v[0] * v[0]}, 0)};
          },
          options)[0];
    };
  };
  const LoopOptions grows{.shapes = {{dynamic}}};
  CHECK(evaluate(doubling(grows), {values({2})}) == Numbers{2, 4, 4, 16});
  check_derivatives(doubling(grows), {values({0.9})});
  CHECK_THAT(failure_of(doubling({}), {values({2})}),
             Contains("has the shape [1], but the body gives [2]") && Contains("loops_test.cc"));
}

TEST_CASE("a loop that does not fit is refused") {
  Graph graph;
  const Value x = graph.input("x", f32, {});
  const auto positive = [](const Values& v) { return v[0] > 0; };
  const auto same = [](const Values& v) { return v; };
  CHECK_THROWS_WITH(while_loop({}, positive, same), Contains("needs a variable"));
  CHECK_THROWS_WITH(while_loop(
                        {x}, [](const Values& v) { return v[0]; }, same),
                    Contains("condition must be a scalar bool"));
  CHECK_THROWS_WITH(while_loop({x}, positive, [](const Values&) { return Values(); }),
                    Contains("the body gives 0 values"));
  CHECK_THROWS_WITH(
      while_loop({x}, positive, [](const Values& v) { return Values{cast(v[0], f64)}; }),
      Contains("is f32, but the body gives f64"));
  CHECK_THROWS_WITH(while_loop({x}, positive, same, {.shapes = {{2}}}), Contains("starts as []"));
  CHECK(numbers_in(Session(graph).run(
            {.feeds = {{x, Tensor::scalar(1.0F)}}, .fetches = {-x}})[0]) == Numbers{-1});
}

TEST_CASE("a variable's gradient sums over the reads of all iterations") {
  Graph graph;
  const Variable w = graph.variable("w", real(2));
  const Value cube = repeat(3, {graph.constant(real(1))},
                            [&](const Value&, const Values& x) { return Values{x[0] * w}; })[0];
  CHECK(trainable_variables(cube).size() == 1);
  const Value first = gradients(cube, w)[0];
  const Value second = gradients(first, w)[0];
  const Tensors got = Session(graph).run({.fetches = {stack({cube, first, second})}});
  CHECK(numbers_in(got[0]) == Numbers{8, 12, 12});
}

TEST_CASE("a gradient sees the state that the loop saw, and does not run the loop again") {
  Graph graph;
  const Value x = graph.input("x", f64, {});
  const Variable counter = graph.variable("counter", real(1));
  const Value y = repeat(3, {x}, [&](const Value&, const Values& v) {
    counter.assign_add(1);
    return Values{v[0] * counter};
  })[0];
  Session session(graph);
  const Tensors got = session.run({.feeds = {{x, real(10)}}, .fetches = {y, gradients(y, x)[0]}});
  CHECK(numbers_in(got[0]) == Numbers{240});
  CHECK(numbers_in(got[1]) == Numbers{24});
  CHECK(numbers_in(session.run({.fetches = {counter}})[0]) == Numbers{4});
}

TEST_CASE("each iteration draws new numbers, and the gradient uses those") {
  Graph graph;
  const Value x = graph.input("x", f64, {});
  const Values last =
      repeat(2, {x, empty_list(graph, f64, {})}, [&](const Value&, const Values& v) {
        const Value noise = random_uniform(graph, Dims(), {.dtype = f64});
        return Values{v[0] * noise, list_push(v[1], noise)};
      });
  const Tensors got = Session(graph).run(
      {.feeds = {{x, real(3)}}, .fetches = {list_stack(last[1]), gradients(last[0], x)[0]}});
  const Numbers noise = numbers_in(got[0]);
  CHECK(noise[0] != noise[1]);
  CHECK(got[1].item<double>() == Approx(noise[0] * noise[1]));
}

TEST_CASE("a gradient can be taken inside a loop") {
  const Formula descend = [](const Values& in) {
    return repeat(2, {in[0]}, [&](const Value&, const Values& x) {
      return Values{x[0] - 0.25 * gradients(square(x[0] - in[1]), x[0])[0]};
    })[0];
  };
  CHECK(evaluate(descend, {values({0, 8}), real(4)}) == Numbers{3, 5});
  check_derivatives(descend, {values({0.2, 0.7}), real(0.4)});
}

TEST_CASE("further gradients of a loop use what the first one made it save") {
  Graph graph;
  const Value x = graph.input("x", f64, {2});
  const Value y =
      repeat(3, {x}, [](const Value&, const Values& v) { return Values{sin(v[0])}; })[0];
  const Shape& shape = y.shape();
  const Value first = gradients(y, x)[0];
  const std::size_t outputs = GraphAccess::node(y)->outputs.size();
  Value last;
  for (int i = 0; i < 120; ++i) last = gradients(y, x)[0];
  CHECK(GraphAccess::node(y)->outputs.size() == outputs);
  CHECK(shape == Shape{2});
  const Tensors got =
      Session(graph).run({.feeds = {{x, values({1, 2})}}, .fetches = {first, last}});
  CHECK(numbers_in(got[0]) == numbers_in(got[1]));
}

TEST_CASE("a recurrent network over a list has gradients") {
  const Formula network = [](const Values& in) {
    const Value steps = list_of_rows(in[0]);
    const Value start = zeros_like(list_get(steps, 0));
    const Value none = empty_list(start.graph(), f64, start.shape());
    return list_stack(repeat(list_size(steps), {start, none}, [&](const Value& t, const Values& v) {
      const Value h = tanh(matmul(v[0], in[1]) + list_get(steps, t));
      return Values{h, list_push(v[1], h)};
    })[1]);
  };
  check_derivatives(network, {uniform({3, 1, 2}, -1, 1), uniform({2, 2}, -1, 1)});
}

TEST_CASE("a long loop over a list is differentiated in linear time") {
  constexpr int count = 20'000;
  Graph graph;
  const Value x = graph.input("x", f64, {count});
  const Value rows = list_of_rows(x);
  const Value total = repeat(
      count, {graph.constant(real(0))},
      [&](const Value& i, const Values& v) { return Values{v[0] + square(list_get(rows, i))}; })[0];
  const Tensors got = Session(graph).run(
      {.feeds = {{x, values(Numbers(count, 3))}}, .fetches = gradients(total, x)},
      {.timeout = std::chrono::seconds(30)});
  CHECK(numbers_in(got[0]) == Numbers(count, 6));
}

TEST_CASE("a step leaves out the variables and the results that it does not need") {
  Graph graph;
  const Value x = graph.input("x", f64, {});
  const Value never_fed = graph.input("never_fed", f64, {});
  const Variable runs = graph.variable("runs", real(0));
  const Values last = repeat(3, {never_fed, x, x}, [&](const Value& i, const Values& v) {
    runs.assign_add(1);
    const Values both = cond(
        i < 9,
        [&] {
          return Values{gather(reshape(x, {1}), i + 5), v[1] + v[2]};
        },
        [&] {
          return Values{x, x};
        });
    return Values{v[0] * both[0], both[1], v[2] * 2};
  });
  Session session(graph, {.optimize = GENERATE(true, false)});
  CHECK(numbers_in(session.run({.feeds = {{x, real(1)}}, .fetches = {last[1]}})[0]) == Numbers{8});
  CHECK(numbers_in(session.run({.fetches = {runs}})[0]) == Numbers{3});
}

TEST_CASE("a loop that never ends stops at the deadline") {
  Graph graph;
  const Value x = graph.input("x", f32, {});
  const Values last = while_loop(
      {x}, [](const Values& v) { return v[0] > 0; },
      [](const Values& v) { return Values{abs(v[0])}; });
  CHECK_THROWS_WITH(Session(graph).run({.feeds = {{x, Tensor::scalar(1.0F)}}, .fetches = last},
                                       {.timeout = std::chrono::milliseconds(20)}),
                    Contains("DEADLINE_EXCEEDED"));
}

}  // namespace
}  // namespace weft::testing
