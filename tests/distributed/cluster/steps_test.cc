#include <future>
#include <numeric>

#include "support/local_cluster.h"
#include "support/scratch_folder.h"

namespace weft::test {
namespace {

using Catch::Contains;

TEST_CASE("a step reads a parameter server, computes on a worker and updates") {
  const LocalCluster cluster;
  Graph g;
  const Value x = g.input("x", f32, {});
  const Variable w = counter_on(g, ps1, "w", 10);
  const Value change = on(g, worker1, [&] { return x - w.read(); });
  const Effect update = w.assign_add(change * 0.5f);
  Session session = cluster.session(g);
  const Step step = session.prepare({.feeds = {x}, .fetches = {change, x}, .effects = {update}});
  CHECK(step({Tensor::scalar(2.f)})[0].item<float>() == -8);
  const Tensors second = step({Tensor::scalar(2.f)});
  CHECK(second[0].item<float>() == -4);
  CHECK(second[1].item<float>() == 2);
  CHECK(get_variable(session, "w").item<float>() == 4);
  // Tasks that have no part are left alone.
  CHECK(task_status(cluster.target.cluster.at("ps")[0], plaintext).sessions == 0);
  CHECK(task_status(cluster.target.cluster.at("ps")[1], plaintext).prepared_steps == 1);
}

TEST_CASE("one task alone runs a graph that was made for other devices") {
  const Server server({.address = "127.0.0.1:0", .credentials = plaintext, .threads = 1});
  Graph g;
  const Variable w = counter_on(g, "/job:ps/task:7/device:GPU:3", "w", 3);
  Session session(g, {.target = Target{{{"worker", {server.address()}}}, plaintext}});
  CHECK(session.run({.fetches = {w.read() * w.read()}})[0].item<float>() == 9);
}

TEST_CASE("tensors of every kind and size cross tasks unchanged") {
  const LocalCluster cluster;
  std::vector<std::int32_t> many(1'500'001);
  std::iota(many.begin(), many.end(), 0);
  const Texts texts{"", std::string("a\0b", 3), std::string(3'000'000, 'x')};
  Graph g;
  const Values inputs{g.input("many", i32, {dynamic}), g.input("texts", DType::string, {3}),
                      g.input("none", f16, {0, 4})};
  Values outputs = inputs;
  for (Value& value : outputs) {
    for (const char* task : {ps0, worker1})
      value = on(g, task, [&] {
        return apply("ReverseV2", {value, g.constant(Tensor::of<int>({0}))})[0];
      });
  }
  const Tensors results = cluster.session(g).prepare({.feeds = inputs, .fetches = outputs})(
      {Tensor::wrap(std::span(many), {std::ssize(many)}), Tensor::of(texts), Tensor(f16, {0, 4})});
  CHECK(std::ranges::equal(results[0].data<std::int32_t>(), many));
  CHECK((texts_in(results[1]) == texts));
  CHECK(results[2].shape() == Shape{0, 4});
}

TEST_CASE("loops and branches span tasks, and update variables on two of them") {
  const LocalCluster cluster;
  Graph g;
  const Value n = g.input("n", i32, {});
  const Variable evens = counter_on(g, ps0, "evens"), odds = counter_on(g, ps1, "odds");
  const Value zero = g.constant(Tensor::scalar(0));
  const auto count_to = [&](const Value& limit, const std::function<void(const Value&)>& body) {
    return while_loop(
        {zero}, [&](const Values& i) { return on(g, ps1, [&] { return i[0] < limit; }); },
        [&](const Values& i) -> Values {
          body(i[0]);
          return {on(g, worker1, [&] { return i[0] + 1; })};
        })[0];
  };
  const auto add_to = [&](const Variable& sum, const Value& i) {
    return std::function([&] {
      sum.assign_add(cast(i, f32));
      return i;
    });
  };
  const Value end = count_to(n, [&](const Value& row) {
    count_to(row,
             [&](const Value& i) { cond(equal(i % 2, 0), add_to(evens, i), add_to(odds, i)); });
  });
  const Graph::Guard afterwards = g.after({end});
  const Step step =
      cluster.session(g).prepare({.feeds = {n}, .fetches = {end, evens.read(), odds.read()}});
  CHECK(step({Tensor::scalar(0)})[1].item<float>() == 0);
  const Tensors sums = step({Tensor::scalar(7)});
  CHECK(sums[0].item<int>() == 7);
  CHECK(sums[1].item<float>() == 2 * 4 + 4 * 2);
  CHECK(sums[2].item<float>() == 1 * 5 + 3 * 3 + 5 * 1);
}

TEST_CASE("scattering a differentiated loop over tasks changes no result") {
  const LocalCluster cluster;
  Graph g;
  const Variable w = g.variable("w", {3, 3}, init::normal());
  const Value x = g.constant(Tensor::of<float>({1, -2, 3}, {1, 3}));
  const Value y = sum(while_loop(
      {g.constant(Tensor::scalar(0)), x}, [](const Values& v) { return v[0] < 4; },
      [&](const Values& v) -> Values {
        const Value h = matmul(v[1], w);
        return {v[0] + 1, cond(v[0] < 2, std::function([&] { return tanh(h); }),
                               std::function([&] { return matmul(h, w); }))};
      })[1]);
  const RunSpec spec{.fetches = {y, gradients(y, {w.handle()})[0]}};
  const Tensors expected = Session(g).run(spec);
  for (std::uint64_t seed = 0; seed < 6; ++seed) {
    const Tensors got = cluster.session(g, {.scatter_seed = seed}).run(spec);
    for (int i = 0; i < 2; ++i)
      CHECK_THAT(numbers_in(got[i]),
                 Catch::Matchers::Approx(numbers_in(expected[i])).epsilon(1e-4));
  }
}

TEST_CASE("dead values cross tasks, and keep a spanning branch from running") {
  const LocalCluster cluster;
  Graph g;
  const Value taken = g.input("taken", boolean, {});
  const Variable runs = counter_on(g, ps0, "runs");
  const Values sides = apply("Switch", {g.constant(Tensor::scalar(5.f)), taken});
  const Value no = on(g, worker1, [&] { return -sides[0]; });
  const Value yes = on(g, worker1, [&] {
    return cond(taken, std::function([&] {
                  runs.assign_add(1.f);
                  return sides[1] * 2.f;
                }),
                std::function([&] {
                  runs.assign_add(100.f);
                  return sides[1];
                }));
  });
  const Value merged = on(g, ps1, [&] { return apply("Merge", {no, yes})[0]; });
  Session session = cluster.session(g);
  const Step step = session.prepare({.feeds = {taken}, .fetches = {merged}});
  CHECK(step({Tensor::scalar(false)})[0].item<float>() == -5);
  CHECK(step({Tensor::scalar(true)})[0].item<float>() == 10);
  CHECK(get_variable(session, "runs").item<float>() == 1);
}

TEST_CASE("a value does not wait to travel with one that waits for it") {
  const LocalCluster cluster;
  Graph g;
  const Queue queue(g, ps0);
  const Value early = counter_on(g, ps0, "w", 4).read(), late = queue.pop();
  const Effect push = queue.push(on(g, worker0, [&] { return early + 1.f; }));
  const Value y = on(g, worker0, [&] { return late * 2.f; });
  const Tensors results =
      cluster.session(g).run({.fetches = {y}, .effects = {push}}, {.timeout = 20s});
  CHECK(results[0].item<float>() == 10);
}

TEST_CASE("steps from many threads lose no update") {
  const LocalCluster cluster;
  Graph g;
  const Value x = g.input("x", f32, {});
  const Variable total = counter_on(g, ps0, "total");
  const Value doubled = on(g, worker0, [&] { return x * 2.f; });
  Session session = cluster.session(g);
  const Step step = session.prepare({.feeds = {x},
                                     .fetches = {on(g, worker1, [&] { return doubled + 1.f; })},
                                     .effects = {total.assign_add(doubled)}});
  std::vector<std::future<bool>> threads;
  for (const float value : {1.f, 2.f, 3.f, 4.f}) {
    threads.push_back(std::async(std::launch::async, [&step, value] {
      bool is_right = true;
      for (int i = 0; i < 50; ++i)
        is_right &= step({Tensor::scalar(value)})[0].item<float>() == 2 * value + 1;
      return is_right;
    }));
  }
  for (auto& thread : threads) CHECK(thread.get());
  CHECK(get_variable(session, "total").item<float>() == 1000);
  CHECK(cluster.total(&TaskStatus::running_steps) == 0);
}

TEST_CASE("named state is shared and outlives its clients; other state is private") {
  LocalCluster cluster;
  Graph g;
  const Variable w = counter_on(g, ps1, "w", 1);
  const Queue queue(g, ps0);
  const Effect add = w.assign_add(1.f), push = queue.push(w.read());
  const Value pop = queue.pop();
  cluster.target.state = "job";
  {
    Session first = cluster.session(g);
    first.run({.effects = {add}});
    first.run({.effects = {push}});
  }
  CHECK(eventually([&] { return cluster.total(&TaskStatus::sessions) == 0; }));
  Session second = cluster.session(g);
  CHECK(get_variable(second, "w").item<float>() == 2);
  CHECK(second.run({.fetches = {pop}})[0].item<float>() == 2);
  for (const char* other : {"other", "", ""}) {
    cluster.target.state = other;
    Session apart = cluster.session(g);
    apart.run({.effects = {add}});
    CHECK(get_variable(apart, "w").item<float>() == 2);
  }
}

TEST_CASE("checkpoints and SavedModels reach state that is on tasks") {
  const LocalCluster cluster;
  const ScratchFolder folder;
  Graph g;
  const Variable a = counter_on(g, ps0, "a", 1), b = counter_on(g, ps1, "b", 2);
  const Value key = g.input("key", i64, {});
  const bool is_dense = GENERATE(false, true);
  Attrs attrs{{"key_dtype", i64}, {"value_dtype", f32}};
  if (is_dense) {
    attrs.emplace_back("empty_key", Tensor::scalar<std::int64_t>(-1));
    attrs.emplace_back("deleted_key", Tensor::scalar<std::int64_t>(-2));
  }
  const Value table = on(g, ps1, [&] {
    return g.apply(is_dense ? "MutableDenseHashTableV2" : "MutableHashTableV2", {}, attrs)[0];
  });
  const Value found = apply("LookupTableFindV2", {table, key, a.read()})[0] + b.read();
  const Value noise = on(g, worker1, [&] { return init::normal()(g, f32, {}); });
  const Tensor seven = Tensor::scalar<std::int64_t>(7);
  Session session = cluster.session(g);
  session.run({{{key, seven}}, {noise}, {g.effect("LookupTableInsertV2", {table, key, b.read()})}});
  set_variable(session, "b", Tensor::scalar(20.f));

  const Checkpoints checkpoints(folder / "checkpoints");
  checkpoints.save(session, 1);
  Session resumed = cluster.session(g);
  CHECK(checkpoints.restore_latest(resumed) == 1);
  CHECK(get_variable(resumed, "b").item<float>() == 20);
  CHECK(resumed.run({.fetches = {noise}})[0].item<float>() ==
        session.run({.fetches = {noise}})[0].item<float>());

  session.save(folder / "model", {.inputs = {{"key", key}}, .outputs = {{"y", found}}});
  const Model model(folder / "model", {.session = {.target = cluster.target}});
  CHECK(model({{"key", seven}}).at("y").item<float>() == 22);
}

TEST_CASE("a task runs the custom ops that it was given") {
  const CustomOp answer{
      .schema = "Answer() -> (y: f32)",
      .host = [](const Tensors&, const NodeAttrs&) { return Tensors{Tensor::scalar(42.f)}; }};
  Graph g;
  define_op(g, answer);
  const RunSpec spec{.fetches = g.apply("Answer", {})};
  const LocalCluster knowing({.credentials = plaintext, .custom_ops = g}), ignorant;
  CHECK(knowing.session(g).run(spec)[0].item<float>() == 42);
  CHECK_THROWS_WITH(ignorant.session(g).run(spec),
                    Contains("UNIMPLEMENTED") && Contains("custom_ops") && Contains(worker0));
}

TEST_CASE("what a cluster cannot run is refused") {
  LocalCluster cluster;
  Graph g;
  const Variable a = counter_on(g, ps0, "a"), b = counter_on(g, ps1, "b");
  const Value one = g.constant(Tensor::scalar(1.f));
  const Effect both = g.effect("ResourceApplyAdagradV2", {a.handle(), b.handle(), one, one, one});
  CHECK_THROWS_WITH(cluster.session(g).run({.effects = {both}}), Contains(ps0) && Contains(ps1));
  CHECK_THROWS_WITH(cluster.session(g).run({.fetches = {a.handle()}}),
                    Contains("cannot be fed or fetched"));

  cluster.target.default_task = "/job:worker/task:2";
  CHECK_THROWS_WITH(cluster.session(g), Contains("has no task"));
  cluster.target.cluster = {};
  CHECK_THROWS_WITH(cluster.session(g), Contains("the cluster has no task"));
  for (const char* address : {"", "host", "host:", ":1", "host:70000", "a:b:1"}) {
    cluster.target.cluster = {{"worker", {address}}};
    CHECK_THROWS_WITH(cluster.session(g), Contains("must be HOST:PORT"));
  }
}

}  // namespace
}  // namespace weft::test
