#include "weft/replicas.h"

#include <atomic>
#include <list>

#include "support/local_cluster.h"
#include "support/relay.h"

namespace weft::test {
namespace {

using Catch::Contains;

// Half the squared distance of each weight from a fed number.
ReplicaBuilder pulled(std::int64_t size) {
  return [=](Graph& g) {
    const Value goal = g.input("goal", f64, {});
    return Replica{{goal}, sum(square(g.variable("w", {size}, init::zeros(), {f64}) - goal)) / 2};
  };
}

Tensors goal(double value) { return {Tensor::scalar(value)}; }
Tensors own_number(std::int64_t number) { return goal(double(number)); }
double last_weight(const NamedTensors& weights) { return weights.at("w").data<double>().back(); }

// A cluster whose first worker can be held in the middle of a gradient.
struct HeldCluster {
  HeldCluster() {
    cluster.servers.erase({"worker", 0});
    cluster.options.custom_ops = with_gate(Graph(), true);
    cluster.target.cluster["worker"][0] = cluster.start("worker", 0, "127.0.0.1:0");
  }
  ~HeldCluster() { is_held = false; }

  Graph with_gate(Graph g, bool holds) {
    const auto pass = [this, holds](const Tensors& x, const NodeAttrs&) {
      if (holds) eventually([&] { return !is_held; });
      return x;
    };
    define_op(g, {.schema = "Gate(x: f64) -> (y: f64)", .host = pass});
    return g;
  }

  ReplicaBuilder model() {
    return [this](Graph& g) {
      if (g.variables().empty()) with_gate(g, false);
      const Value fed = g.input("goal", f64, {});
      return Replica{
          {fed},
          sum(square(g.variable("w", {1}, init::zeros(), {f64}) - apply("Gate", {fed})[0])) / 2};
    };
  }

  std::atomic<bool> is_held = true;
  LocalCluster cluster{{.credentials = plaintext, .custom_ops = with_gate(Graph(), false)}};
};

TEST_CASE("without backups, a step follows the mean of all the workers' gradients") {
  const LocalCluster cluster;
  SGD sgd({0.5});
  BackupWorkers workers(pulled(40'000), own_number, sgd, {0, {.target = cluster.target}});
  CHECK(workers.step() == 40'000 * (0 + 0.5) / 2);
  CHECK(last_weight(workers.weights()) == 0.25);
  workers.step();
  CHECK(last_weight(workers.weights()) == (0.25 + 2.5) / 2);
  CHECK(workers.dropped() == 0);
}

TEST_CASE("a backup takes the place of a worker that is held up, whose gradient is then dropped") {
  HeldCluster lab;
  SGD sgd({0.5});
  BackupWorkers workers(lab.model(), [](std::int64_t) { return goal(8); }, sgd,
                        {1, {.target = lab.cluster.target}});
  for (int i = 0; i < 3; ++i) workers.step();
  lab.is_held = false;
  CHECK(eventually([&] { return workers.dropped() == 1; }));
  workers.step();
  CHECK(last_weight(workers.weights()) == 7.5);
}

TEST_CASE("training goes on without a lost worker, but not without any") {
  LocalCluster cluster;
  SGD sgd({0.5});
  BackupWorkers workers(pulled(1), [](std::int64_t) { return goal(8); }, sgd,
                        {0, {.target = cluster.target}});
  workers.step();
  cluster.servers.erase({"worker", 0});
  workers.step();
  CHECK(last_weight(workers.weights()) == 6);
  cluster.servers.erase({"worker", 1});
  CHECK_THROWS_WITH(workers.step(), Contains("/job:worker/task:1"));
}

TEST_CASE("weights and the optimiser's state move to a cluster of another size") {
  const LocalCluster cluster;
  const auto same_goal = [](std::int64_t) { return goal(3); };
  Adam first, second;
  BackupWorkers many(pulled(40'000), same_goal, first, {0, {.target = cluster.target}}),
      one(pulled(40'000), same_goal, second);
  many.step();
  one.set_weights(many.weights());
  CHECK(one.step() == Approx(many.step()));
  CHECK(last_weight(one.weights()) == last_weight(many.weights()));
  CHECK(one.weights().at("adam/steps").item<std::int64_t>() == 2);
  CHECK_THROWS_WITH(one.set_weights({{"w", Tensor(f64, {2})}}), Contains("must be f64[40000]"));
}

TEST_CASE("Sandblaster finds the minimum of Rosenbrock's function") {
  const auto rosenbrock = [](Graph& g) {
    const Variable x = g.variable("x", Tensor::scalar(-1.2)),
                   y = g.variable("w", Tensor::scalar(1.0));
    return Replica{{}, square(1 - x) + 100 * square(y - square(x))};
  };
  Sandblaster sandblaster(rosenbrock, [](std::int64_t) { return Tensors(); }, {.history = 3});
  CHECK(sandblaster.loss() == Approx(24.2));
  for (int i = 0; i < 60 && sandblaster.iterate();) ++i;
  CHECK(last_weight(sandblaster.weights()) == Approx(1).epsilon(1e-6));
}

TEST_CASE("the portion of a worker that is held up goes to another, and counts once") {
  HeldCluster lab;
  Sandblaster sandblaster(lab.model(), own_number,
                          {.portions = 7, .session = {.target = lab.cluster.target}});
  CHECK(sandblaster.loss() == 6.5);
  lab.is_held = false;
  while (sandblaster.iterate()) continue;
  CHECK(last_weight(sandblaster.weights()) == Approx(3));
}

TEST_CASE("the coordinator's bytes do not grow with the model") {
  const auto bytes_for = [](std::int64_t size) {
    // The tasks reach each other directly, so only the client's bytes pass the relays.
    Cluster addresses = LocalCluster().target.cluster;
    std::vector<Server> servers;
    std::list<Relay> relays;
    Target target{.credentials = plaintext};
    for (const auto& [job, tasks] : addresses) {
      for (int task = 0; task < 2; ++task)
        servers.emplace_back(ServerOptions{job, task, addresses, "", plaintext, {}, {}, 1});
    }
    for (const auto& [job, tasks] : addresses) {
      for (const std::string& address : tasks)
        target.cluster[job].push_back(relays.emplace_back(address).address());
    }
    const auto total = [&] {
      std::int64_t bytes = 0;
      for (const Relay& relay : relays) bytes += relay.bytes();
      return bytes;
    };
    Sandblaster sandblaster(pulled(size), own_number,
                            {.portions = 4, .session = {.target = target}});
    const std::int64_t before = total();
    sandblaster.iterate();
    sandblaster.iterate();
    return (total() - before) / sandblaster.evaluations();
  };
  const std::int64_t small = bytes_for(40'000), large = bytes_for(800'000);
  CHECK(small > 0);
  CHECK(large < 2 * small);
  CHECK(large < 10'000);
}

struct DownpourReplica {
  DownpourReplica(DownpourOptions options, double first_weight = 0) : model(pulled(40'000)(graph)) {
    session.run({.effects = {graph.variables()[0].assign(first_weight)}});
    options.target.state = "run";
    downpour.emplace(session, model, sgd, options);
  }
  double weight() const { return last_weight(get_variables(session)); }

  Graph graph;
  Replica model;
  Session session{graph};
  SGD sgd{{0.25}};
  std::optional<Downpour> downpour;
};

TEST_CASE("Downpour's replicas start from the first one's weights, and push at their interval") {
  const LocalCluster cluster;
  DownpourReplica first(
      {.target = cluster.target, .fetch_every = 100, .push_every = 2, .local_rate = 0}, 1);
  DownpourReplica second({.target = cluster.target}, 99);
  CHECK(second.weight() == 1);
  first.downpour->step(goal(5));
  second.downpour->synchronize();
  CHECK(second.weight() == 1);
  first.downpour->step(goal(5));
  CHECK(eventually([&] { return second.downpour->synchronize(), second.weight() == 3; }));

  first.downpour.reset();
  second.downpour->step(goal(7));
  CHECK(last_weight(second.downpour->weights()) == 4);
  CHECK(DownpourReplica({.target = cluster.target, .start_after = 3}).weight() == 4);
  CHECK_THROWS_WITH(DownpourReplica({.target = cluster.target, .start_after = 4, .patience = 50ms}),
                    Contains("stopped at step 3"));
}

TEST_CASE("Downpour's weights have the replica's moving averages") {
  const LocalCluster cluster;
  Graph g;
  const Value x = g.input("x", f32, {2, 1});
  BatchNorm norm({.momentum = 0.5});
  const Replica model{{x}, sum(square(norm(x, Mode::training) - 1))};
  const Session session(g);
  SGD sgd;
  Target target = cluster.target;
  target.state = "averages";
  Downpour downpour(session, model, sgd, {.target = target});
  downpour.step({Tensor::of<float>({3, 5}, {2, 1})});
  const std::string mean = norm.moving_mean().name();
  NamedTensors weights = downpour.weights();
  CHECK(weights.at(mean).item<float>() == 2);
  weights[mean] = Tensor::of<float>({7});
  downpour.set_weights(weights);
  CHECK(get_variable(session, mean).item<float>() == 7);
}

TEST_CASE("a worker that comes back rejoins") {
  LocalCluster cluster;
  SGD sgd({0.5});
  BackupWorkers workers(pulled(1), [](std::int64_t) { return goal(8); }, sgd,
                        {0, {.target = cluster.target}});
  cluster.servers.erase({"worker", 0});
  workers.step();
  cluster.start("worker", 0, cluster.target.cluster["worker"][0]);
  cluster.servers.erase({"worker", 1});
  CHECK(eventually([&] {
    try {
      return workers.step() == 8;
    } catch (const Error&) {
      return false;
    }
  }));
  CHECK(last_weight(workers.weights()) == 6);
}

}  // namespace
}  // namespace weft::test
