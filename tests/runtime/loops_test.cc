// Loops that are unrolled or repeated must do what the executor would.

#include <thread>

#include "core/text.h"
#include "devices/cpu/cpu_device.h"
#include "graph/build/builder.h"
#include "runtime/compile/repeated_loop.h"
#include "support/formulas.h"

namespace weft::testing {
namespace {

using Catch::Contains;

// The profile of one step, whose results must be those of a session that does not optimise.
std::string checked_profile(const Graph& graph, const Values& feeds, const Tensors& point,
                            const Values& fetches) {
  const StepSpec spec{.feeds = feeds, .fetches = fetches};
  const Profile profile;
  const Tensors got = Session(graph, {.threads = 1}).prepare(spec)(point, {.profile = profile});
  const Tensors expected = Session(graph, {.optimize = false}).prepare(spec)(point);
  for (std::size_t i = 0; i < got.size(); ++i)
    CHECK_THAT(numbers_in(got[i]), Catch::Matchers::Approx(numbers_in(expected[i])).margin(1e-9));
  return profile.table();
}

// From [steps, batch, inputs] to [steps, batch, units].
Value recurrent_layer(const Value& x, const char* name, int64_t inputs, int64_t units) {
  Graph graph = x.graph();
  const auto scope = graph.scope(name);
  const Variable w = graph.variable("w", uniform({inputs, units}, -0.5, 0.5));
  const Variable u = graph.variable("u", uniform({units, units}, -0.3, 0.3));
  const Variable b = graph.variable("b", uniform({units}));
  const Value start = graph.constant(uniform({x.shape()[1], units}));
  const Value rows = list_of_rows(x);
  return list_stack(repeat(size_of(x, 0), {start, empty_list(graph, f64, start.shape())},
                           [&](const Value& t, const Values& v) {
                             const Value h =
                                 tanh(matmul(list_get(rows, t), w) + matmul(v[0], u) + b);
                             return Values{h, list_push(v[1], h)};
                           })[1]);
}

TEST_CASE("a recurrent network and its gradients are one program with batched products") {
  const auto [steps, batch] = GENERATE(table<int64_t, int64_t>({{6, 1}, {7, 3}, {9, 100}}));
  Graph graph;
  const Value x = graph.input("x", f64, {batch, dynamic, 2});
  const Value y = sum(square(
      recurrent_layer(recurrent_layer(transpose(x, {1, 0, 2}), "first", 2, 4), "second", 4, 5)));
  Values fetches = gradients(y, graph.variables());
  fetches.push_back(gradients(y, x)[0]);
  const std::string table = checked_profile(graph, {x}, {uniform({batch, steps, 2})}, fetches);
  CHECK_THAT(table, !Contains("on the host"));
  const int64_t rows = batch < 100 ? steps * batch : 3 * batch;
  CHECK_THAT(table, Contains(cat("matmul [", rows, ",5]")));
  CHECK_THAT(table, Contains(cat("matmul [", steps * batch, ",2]")));
}

TEST_CASE("one step serves any number of lengths") {
  Graph graph;
  const Value x = graph.input("x", f64, {dynamic});
  const Value rows = list_of_rows(x);
  const Value total =
      repeat(size_of(x, 0), {graph.constant(real(0))},
             [&](const Value& i, const Values& v) { return Values{v[0] + list_get(rows, i)}; })[0];
  const Step step = Session(graph).prepare({.feeds = {x}, .fetches = {total}});
  CHECK(step({values(Numbers(600, 2))})[0].item<double>() == 1200);
  for (int length = 0; length < 80; ++length)
    CHECK(step({values(Numbers(length % 40, 2))})[0].item<double>() == 2 * (length % 40));
}

TEST_CASE("a loop updates a variable once in each iteration, whether or not it is unrolled") {
  Graph graph;
  const Value fed = graph.input("count", i32, {});
  const Variable total = graph.variable("total", real(1));
  const Effect before = total.assign_add(1);
  const auto order = graph.after({before});
  const Value last = repeat(GENERATE(true, false) ? fed : scalar(fed, 3), {graph.constant(real(0))},
                            [&](const Value&, const Values& v) {
                              total.assign(total.read() * 2);
                              return Values{v[0] + total};
                            })[0];
  const Step step = Session(graph).prepare({.feeds = {fed}, .fetches = {last}});
  CHECK(step({integer(3)})[0].item<double>() == 4 + 8 + 16);
  CHECK(step({integer(3)})[0].item<double>() == 34 + 68 + 136);
}

TEST_CASE("an unrolled loop sees new weights, and draws the executor's random numbers") {
  Graph graph;
  const Variable w = graph.variable("w", real(2));
  const Value y = repeat(3, {graph.constant(real(1))},
                         [&](const Value&, const Values& v) { return Values{v[0] * w}; })[0];
  Session session(graph);
  const Step step = session.prepare({.fetches = {y}});
  CHECK(step()[0].item<double>() == 8);
  session.run({.effects = {w.assign(3)}});
  CHECK(step()[0].item<double>() == 27);

  const Value noise = repeat(4, {empty_list(graph, f64, {2})}, [&](const Value&, const Values& v) {
    return Values{list_push(v[0], random_uniform(graph, Dims{2}, {.dtype = f64}))};
  })[0];
  CHECK_THAT(checked_profile(graph, {}, {}, {list_stack(noise)}), !Contains("on the host"));
}

TEST_CASE("a list that other ops need keeps its loop with the executor") {
  Graph graph;
  const Value x = graph.input("x", f64, {2});
  const Value list = repeat(3, {x, empty_list(graph, f64, {2})}, [](const Value&, const Values& v) {
    return Values{sin(v[0]), list_push(v[1], v[0])};
  })[1];
  const Value y = cond(
      sum(x) > 0, [&] { return list_get(list, 2); }, [&] { return x; });
  CHECK_THAT(checked_profile(graph, {x}, {values({1, 2})}, {y}), Contains("on the host"));
}

TEST_CASE("a loop whose state depends on no feed is not hoisted out of the step") {
  Graph graph;
  const Variable start = graph.variable("start", uniform({5000}));
  const Values last =
      repeat(100, {start, empty_list(graph, f64, {})}, [](const Value&, const Values& v) {
        const Value total = mean(v[0]);
        return Values{v[0] - total + 1, list_push(v[1], total)};
      });
  const Value totals = list_stack(last[1]);
  CHECK_THAT(checked_profile(graph, {}, {}, {totals}), !Contains("on the host"));
  const Step step = Session(graph, {.threads = 1}).prepare({.fetches = {totals}});
  step();
  const Profile warm;
  step({}, {.profile = warm});
  CHECK_THAT(warm.table(), Contains("While/Sub"));
}

TEST_CASE("an error in a loop names the node inside it") {
  const int count = GENERATE(5, 5000);
  const Formula gathers = [&](const Values& in) {
    return repeat(count, {sum(in[0])}, [&](const Value& i, const Values& v) {
      return Values{v[0] + gather(in[0], i)};
    })[0];
  };
  CHECK_THAT(failure_of(gathers, {values({1, 2, 3})}), Contains("Gather") && Contains("index 3"));
  const Formula reads = [&](const Values& in) {
    const Value rows = list_of_rows(in[0]);
    return repeat(count, {sum(in[0])}, [&](const Value& i, const Values& v) {
      return Values{v[0] + list_get(rows, i)};
    })[0];
  };
  CHECK_THAT(failure_of(reads, {values({1, 2, 3})}),
             Contains("TensorListGetItem") && Contains("index 3 is out of range"));
}

TEST_CASE("a repeated loop may swap its variables, and leaves its feeds alone") {
  const Formula formula = [](const Values& in) {
    return concat(repeat(in[2], {in[0], in[0], in[1]},
                         [&](const Value&, const Values& v) {
                           return Values{v[1], v[0] + sum(square(in[1])),
                                         gather(v[2], beside(v[2], ints({1, 0})))};
                         }),
                  0);
  };
  const Tensors point{values({1}), values({1, 2}), integer(2001)};
  CHECK(evaluate(formula, point) == Numbers{5001, 5006, 2, 1});
  CHECK(numbers_in(point[0]) == Numbers{1});
}

TEST_CASE("a repeated loop runs to its end unless it is asked to pause, or shapes change") {
  Graph graph;
  const Value x = graph.input("x", f64, {dynamic});
  const Values last = while_loop(
      {x, x}, [](const Values& v) { return sum(v[0]) < 2e5; },
      [](const Values& v) {
        return Values{v[0] + v[1], v[1]};
      });
  const Node& node = *GraphAccess::node(last[0]);
  REQUIRE(RepeatedLoop::suits(node));
  const std::unique_ptr<Device> device = make_cpu_device(1);
  ProgramCache cache(1 << 20);
  const RepeatedLoop loop(node, *device, cache);
  Tensors variables{values({0}), values({1})};
  CHECK(loop.advance(variables, [] { return true; }));
  CHECK(numbers_in(variables[0]) > Numbers{0});
  CHECK(numbers_in(variables[0]) < Numbers{2e5});
  CHECK(loop.advance(variables, [] { return false; }));
  CHECK(numbers_in(variables[0]) == Numbers{2e5});
  variables = {values({0}), values({1, 2})};
  CHECK_FALSE(loop.advance(variables, [] { return false; }));
}

TEST_CASE("a repeated loop that never ends can be cancelled") {
  Graph graph;
  const Value x = graph.input("x", f32, {});
  const Values last = while_loop(
      {x}, [](const Values& v) { return v[0] > 0; },
      [](const Values& v) { return Values{v[0] + 1}; });
  const Step step = Session(graph).prepare({.feeds = {x}, .fetches = last});
  std::stop_source stop;
  const std::jthread stopper([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(30));
    stop.request_stop();
  });
  CHECK_THROWS_WITH(step({Tensor::scalar(1.0F)}, {.stop = stop.get_token()}),
                    Contains("CANCELLED"));
}

}  // namespace
}  // namespace weft::testing
