// Only a table's rows cross the network.

#include <list>

#include "support/local_cluster.h"
#include "support/ranks.h"
#include "support/relay.h"
#include "support/scratch_folder.h"
#include "weft/parameter_servers.h"
#include "weft/replicas.h"

namespace weft::test {
namespace {

constexpr int width = 4;

// A cluster that counts the bytes that its tasks are sent, and answer with.
struct MeteredCluster : LocalCluster {
  MeteredCluster() {
    for (auto& [job, addresses] : target.cluster) {
      for (std::string& address : addresses) address = relays.emplace_back(address).address();
    }
  }

  std::int64_t bytes_of(const std::function<void()>& work) const {
    const auto so_far = [&] {
      std::int64_t bytes = 0;
      for (const Relay& relay : relays) bytes += relay.bytes();
      return bytes;
    };
    const std::int64_t before = so_far();
    work();
    return so_far() - before;
  }

  std::list<Relay> relays;
};

// 256 ids below 1,000, with repeats, which differ from batch to batch.
Tensors batch(std::int64_t number) {
  std::vector<int> ids;
  for (int i = 0; i < 256; ++i) ids.push_back(int((i * i + 37 * number) % 1000));
  return {Tensor::of(ids)};
}

Value loss_of(const Value& rows) { return sum(square(rows - 3)); }

ReplicaBuilder table_of(std::int64_t rows) {
  return [=](Graph& g) {
    const Value ids = g.input("ids", i32, {dynamic});
    const Variable table = g.variable("table", {rows, width}, init::ones(), {f64});
    const Variable scale = g.variable("scale", {}, init::ones(), {f64});
    return Replica{{ids}, loss_of(gather(table, ids) * scale)};
  };
}

Adam lazy_adam() { return Adam({.learning_rate = 0.1, .lazy = true}); }

// The table after one process has taken four steps, each by the mean of `period` batches.
Numbers trained_alone(int period, const std::function<Tensors(std::int64_t)>& feeder = batch) {
  Graph g;
  const Replica model = table_of(1000)(g);
  const Effect update = Accumulated(lazy_adam(), period).minimize(model.loss);
  Session session(g);
  const Step step = session.prepare({model.feeds, {}, {update}});
  for (int i = 0; i < 4 * period; ++i) step(feeder(i));
  return numbers_in(get_variable(session, "table"));
}

Numbers first_rows(const Tensor& table) { return numbers_in(table.rows(0, 1000)); }

void check_flat(const std::function<std::int64_t(std::int64_t rows)>& bytes_with) {
  const std::int64_t small = bytes_with(2000), large = bytes_with(200'000);
  CHECK(small > 256 * width * 4);
  CHECK(large < 1.5 * small);
}

TEST_CASE("a step's traffic does not grow with a table on a server") {
  const std::string way = GENERATE("lazy", "dense", "momentum", "cast", "bags", "branch", "loop",
                                   "wrapped", "averaged");
  INFO(way);
  const MeteredCluster cluster;
  check_flat([&](std::int64_t rows) {
    Graph g;
    const Value ids = g.input("ids", i32, {dynamic});
    const Variable table = g.variable("table", {rows, width}, init::ones());
    const auto lookup = [&] { return loss_of(gather(table, ids)); };
    const Value zero = g.constant(Tensor::scalar(0.f));
    Value loss = lookup();
    if (way == "cast") loss = loss_of(gather(cast(table, f64), ids));
    if (way == "bags")
      loss = loss_of(apply("SparseSegmentSum", {table, ids, range(0, size_of(ids, 0)) / 4})[0]);
    if (way == "branch") loss = cond(sum(ids) > 0, lookup, [&] { return identity(zero); });
    if (way == "loop") {
      loss = while_loop(
          {zero, zero}, [](const Values& v) { return v[0] < 2; },
          [&](const Values& v) {
            return Values{v[0] + 1, v[1] + lookup()};
          })[1];
    }
    AnyOptimizer optimizer = lazy_adam();
    if (way == "dense") optimizer = Adam({.weight_decay = 0.1});
    if (way == "momentum") optimizer = SGD({.momentum = 0.9, .lazy = true});
    if (way == "wrapped") optimizer = Accumulated(Clipped(lazy_adam(), {.norm = 1}), 2);
    Effect update = optimizer.get().minimize(loss);
    if (way == "averaged") update = WeightAverage({table}).update({update});
    place_on_parameter_servers(g, 2);
    const Step step = cluster.session(g).prepare({{ids}, {}, {update}});
    step(batch(0));
    return cluster.bytes_of([&] { step(batch(1)), step(batch(2)); });
  });
}

TEST_CASE("a lazy optimiser's arithmetic runs where its table is") {
  const MeteredCluster cluster;
  Graph g;
  const Value ids = g.input("ids", i32, {256});
  const Effect update =
      lazy_adam().minimize(loss_of(gather(g.variable("table", {1000, 256}, init::ones()), ids)));
  place_on_parameter_servers(g, 2);
  const Step step = cluster.session(g).prepare({{ids}, {}, {update}});
  step(batch(0));
  // The rows go one way and their gradient the other, and the moments stay.
  CHECK(cluster.bytes_of([&] { step(batch(1)); }) < 2.2 * 256 * 256 * 4);
}

TEST_CASE("backup workers fetch and push a lazy optimiser's table by rows") {
  const MeteredCluster cluster;
  // Which worker takes which of a round's batches does not matter.
  const auto by_round = [](std::int64_t number) { return batch(number / 2); };
  const Numbers expected = trained_alone(2, by_round);
  check_flat([&](std::int64_t rows) {
    Adam adam = lazy_adam();
    BackupWorkers workers(table_of(rows), by_round, adam, {0, {.target = cluster.target}});
    const NamedTensors start = workers.weights();
    const double first_loss = workers.step();
    workers.step();
    const std::int64_t bytes = cluster.bytes_of([&] { workers.step(), workers.step(); });
    CHECK_THAT(first_rows(workers.weights().at("table")), Catch::Approx(expected));
    workers.set_weights(start);
    CHECK(workers.step() == first_loss);
    return bytes;
  });
}

TEST_CASE("Downpour's replicas fetch and push a lazy optimiser's table by rows") {
  MeteredCluster cluster;
  const Numbers expected = trained_alone(1);
  check_flat([&](std::int64_t rows) {
    cluster.target.state = std::to_string(rows);
    std::vector<Session> sessions;
    std::list<Downpour> replicas;
    for (int i = 0; i < 2; ++i) {
      Graph g;
      const Replica model = table_of(rows)(g);
      Adam adam = lazy_adam();
      replicas.emplace_back(sessions.emplace_back(g), model, adam, DownpourOptions{cluster.target});
    }
    const std::int64_t bytes = cluster.bytes_of([&] {
      for (int i = 0; i < 4; ++i) {
        (i % 2 ? replicas.back() : replicas.front()).step(batch(i));
        for (int twice = 0; twice < 2; ++twice) {
          for (Downpour& replica : replicas) replica.synchronize();
        }
      }
    });
    for (const Session& session : sessions)
      CHECK_THAT(first_rows(get_variable(session, "table")), Catch::Approx(expected));
    return bytes;
  });
}

TEST_CASE("replicas keep variables whole for an optimiser that looks at their shapes") {
  const auto model = [](Graph& g) {
    return Replica{{},
                   0 * (sum(g.variable("kernel", {200, 200}, init::ones())) +
                        sum(g.variable("bias", {2}, init::ones())))};
  };
  Adam adam({.learning_rate = 1, .weight_decay = 0.25, .decayed = VariableMask::matrices()});
  BackupWorkers workers(
      model, [](std::int64_t) { return Tensors(); }, adam);
  workers.step();
  CHECK(numbers_in(workers.weights().at("kernel")) == Numbers(40'000, 0.75));
  CHECK(numbers_in(workers.weights().at("bias")) == Numbers{1, 1});
}

TEST_CASE("ranks exchange a lazy optimiser's rows, however many each has") {
  const auto uneven = [](std::int64_t number) {
    return Tensors{batch(number)[0].rows(0, number % 3 * 50)};
  };
  const std::vector<Numbers> tables = on_ranks(2, {}, [&](Group& group) {
    Graph g;
    const Replica model = table_of(1000)(g);
    Adam adam = lazy_adam();
    const Effect update = group.minimize(adam, model.loss);
    Session session(g, {.threads = 1});
    const Step step = session.prepare({model.feeds, {}, {update}});
    for (int i = 0; i < 4; ++i) step(uneven(2 * i + group.rank()));
    return numbers_in(get_variable(session, "table"));
  });
  CHECK(tables[0] == tables[1]);
  CHECK_THAT(tables[0], Catch::Approx(trained_alone(2, uneven)));
}

TEST_CASE("accumulated rows restore into another number of shards") {
  const ScratchFolder folder;
  Numbers end;
  for (const int shards : {2, 3}) {
    Graph g;
    const ShardedVariable table(g, "table", {7, 1}, shards, init::zeros());
    const Value ids = g.input("ids", i32, {dynamic}), rows = table.gather(ids);
    const Effect update =
        Accumulated(SGD({.learning_rate = 1, .lazy = true}), 2).minimize(sum(rows));
    const ShardedCheckpoints checkpoints(g, folder.path());
    Session session(g, {.writable_folders = {folder.path()}});
    checkpoints.restore_latest(session);
    session.run({{{ids, Tensor::of<int>({shards, 2 * shards})}}, {}, {update}});
    checkpoints.save(session, shards);
    end = numbers_in(session.run({{{ids, Tensor::of<int>({0, 1, 2, 3, 4, 5, 6})}}, {rows}})[0]);
  }
  CHECK(end == Numbers{0, 0, -0.5, -0.5, -0.5, 0, -0.5});
}

}  // namespace
}  // namespace weft::test
