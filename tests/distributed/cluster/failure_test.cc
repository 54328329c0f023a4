#include <future>

#include "support/local_cluster.h"
#include "support/relay.h"

namespace weft::test {
namespace {

using Catch::Contains;
using Clock = std::chrono::steady_clock;

// Long enough that a busy machine does not pass for a dead one.
constexpr auto patience = 1500ms;
const ServerOptions impatient{.credentials = plaintext, .failure_timeout = patience};

// A worker that waits for a queue on a parameter server.
struct Waiting {
  Graph graph;
  Queue queue{graph, ps0};
  Value result = on(graph, worker0, [&] { return queue.pop() + 1.f; });
  Effect push = queue.push(graph.constant(Tensor::scalar(1.f)));
};

std::future<Error> failing(const Step& step, RunOptions options = {}) {
  return std::async(std::launch::async, [=] {
    try {
      step({}, options);
    } catch (const Error& error) {
      return error;
    }
    return Error(Code::internal, "the step did not fail");
  });
}

TEST_CASE("an op's error names its node, line and task, and ends the step on every task") {
  const LocalCluster cluster;
  Graph g;
  const Value index = g.input("index", i32, {});
  const Value rows = g.constant(Tensor::of<float>({1, 2}));
  const int line = __LINE__ + 1;
  const Value row = on(g, ps1, [&] { return gather(rows, index); });
  const Value y = on(g, worker1, [&] { return row * 3.f; });
  const Step step = cluster.session(g).prepare({.feeds = {index}, .fetches = {y}});
  const Error error = error_from([&] { step({Tensor::scalar(2)}); });
  CHECK(error.code() == Code::invalid_argument);
  CHECK(error.node() == row.name());
  CHECK(error.where().line == line);
  CHECK_THAT(error.message(), Contains(ps1));
  CHECK(cluster.total(&TaskStatus::running_steps) == 0);
  CHECK(step({Tensor::scalar(1)})[0].item<float>() == 6);
}

TEST_CASE("a step that is cancelled or late is abandoned on every task") {
  const LocalCluster cluster;
  const Waiting waiting;
  Session session = cluster.session(waiting.graph);
  {
    const Step step = session.prepare({.fetches = {waiting.result}});
    CHECK(failing(step, {.timeout = 30ms}).get().code() == Code::deadline_exceeded);
    CHECK(eventually([&] { return cluster.total(&TaskStatus::running_steps) == 0; }));

    const std::stop_source stop;
    std::future<Error> error = failing(step, {.stop = stop.get_token()});
    CHECK(eventually([&] { return cluster.total(&TaskStatus::running_steps) == 2; }));
    stop.request_stop();
    CHECK(error.get().code() == Code::cancelled);
    CHECK(eventually([&] { return cluster.total(&TaskStatus::running_steps) == 0; }));

    session.prepare({.effects = {waiting.push}})();
    CHECK(step()[0].item<float>() == 2);
  }
  CHECK(eventually([&] { return cluster.total(&TaskStatus::prepared_steps) == 0; }));
}

TEST_CASE("a step may wait for longer than the failure timeout") {
  const LocalCluster cluster(impatient);
  const Waiting waiting;
  Session session = cluster.session(waiting.graph);
  const Step step = session.prepare({.fetches = {waiting.result}});
  CHECK(failing(step, {.timeout = patience + 200ms}).get().code() == Code::deadline_exceeded);
}

TEST_CASE("a task that stops fails the step, and after a restart only a new session goes on") {
  LocalCluster cluster;
  const Waiting waiting;
  const Step step = cluster.session(waiting.graph).prepare({.fetches = {waiting.result}});
  std::future<Error> error = failing(step);
  CHECK(eventually([&] { return cluster.total(&TaskStatus::running_steps) == 2; }));
  cluster.servers.erase({"ps", 0});
  CHECK_THAT(error.get().what(), Contains("UNAVAILABLE") && Contains(ps0));

  // The new session waits for the task to come back.
  auto result = std::async(std::launch::async, [&] {
    return cluster.session(waiting.graph)
        .run({.fetches = {waiting.result}, .effects = {waiting.push}});
  });
  std::this_thread::sleep_for(50ms);
  cluster.start("ps", 0, cluster.target.cluster["ps"][0]);
  CHECK(result.get()[0].item<float>() == 2);
  CHECK_THAT(failing(step).get().what(), Contains("ABORTED") && Contains(ps0));
}

TEST_CASE("a frozen task fails the step in time, applies it at most once, and drops its client") {
  LocalCluster cluster(impatient);
  cluster.target.state = "job";
  Graph g;
  const Value big = g.input("big", f32, {dynamic});
  const Effect add = counter_on(g, ps0, "w").assign_add(on(g, ps0, [&] { return sum(big) + 1.f; }));
  const Target direct = cluster.target;
  Relay relay(direct.cluster.at("ps")[0]);
  cluster.target.cluster["ps"][0] = relay.address();
  const Step step = cluster.session(g).prepare({.feeds = {big}, .effects = {add}});
  step({Tensor(f32, {1})});

  relay.stall();
  const Clock::time_point start = Clock::now();
  // More than the sockets can hold.
  CHECK_THROWS_WITH(step({Tensor(f32, {8'000'000})}),
                    Contains("UNAVAILABLE") && Contains(ps0) && Contains("silent"));
  CHECK(Clock::now() - start < 2 * patience);
  CHECK(eventually([&] { return cluster.total(&TaskStatus::sessions) == 0; }));
  relay.stall(false);
  CHECK(get_variable(Session(g, {.target = direct}), "w").item<float>() == 1);
}

TEST_CASE("a cut between two tasks fails the step although the client reaches both") {
  LocalCluster cluster(impatient);
  Relay relay(cluster.target.cluster["worker"][0]);
  cluster.options.cluster = {{"worker", {relay.address()}}};
  cluster.servers.erase({"ps", 0});
  cluster.target.cluster["ps"][0] = cluster.start("ps", 0, "127.0.0.1:0");
  Graph g;
  const Value read = counter_on(g, ps0, "w", 2).read();
  Session session = cluster.session(g);
  const Step step = session.prepare({.fetches = {on(g, worker0, [&] { return -read; })}});
  CHECK(step()[0].item<float>() == -2);

  relay.stall();
  CHECK_THROWS_WITH(step(), Contains("UNAVAILABLE") && Contains(ps0) && Contains(worker0));
  relay.stall(false);
  CHECK(step()[0].item<float>() == -2);
  // The parameter server's own cluster has no such task.
  CHECK_THROWS_WITH(session.run({.fetches = {on(g, worker1, [&] { return -read; })}}),
                    Contains("FAILED_PRECONDITION") && Contains(worker1));
}

TEST_CASE("a client that vanishes mid-step leaves nothing behind") {
  LocalCluster cluster;
  const Waiting waiting;
  auto relay = std::make_unique<Relay>(cluster.target.cluster["ps"][0]);
  cluster.target.cluster["ps"][0] = relay->address();
  std::future<Error> error =
      failing(cluster.session(waiting.graph).prepare({.fetches = {waiting.queue.pop()}}));
  CHECK(eventually([&] { return cluster.total(&TaskStatus::running_steps) == 1; }));
  relay.reset();
  CHECK(error.get().code() == Code::unavailable);
  CHECK(eventually([&] { return cluster.total(&TaskStatus::sessions) == 0; }));
}

TEST_CASE("a task that is absent, or is another, is named") {
  LocalCluster cluster;
  Graph g;
  counter_on(g, ps0, "w");
  std::swap(cluster.target.cluster["ps"][0], cluster.target.cluster["ps"][1]);
  CHECK_THROWS_WITH(cluster.session(g).run({}),
                    Contains("FAILED_PRECONDITION") && Contains(ps0) && Contains(ps1));
  CHECK_THROWS_WITH(cluster.start("ps", 2, cluster.target.cluster["ps"][0]),
                    Contains("cannot listen"));
  cluster.servers.erase({"ps", 1});
  cluster.target.failure_timeout = 200ms;
  CHECK_THROWS_WITH(cluster.session(g).run({}), Contains("UNAVAILABLE") && Contains(ps0));
}

}  // namespace
}  // namespace weft::test
