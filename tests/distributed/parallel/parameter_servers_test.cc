#include "weft/parameter_servers.h"

#include "distributed/training/sharding.h"
#include "graph/build/builder.h"
#include "support/local_cluster.h"
#include "support/scratch_folder.h"

namespace weft::test {
namespace {

using Catch::Contains;

std::map<std::string, std::string> tasks_of_variables(const Graph& graph) {
  std::map<std::string, std::string> tasks;
  for (const Variable& variable : graph.variables())
    tasks[variable.name()] = task_of(*GraphAccess::output(variable.handle()).node);
  return tasks;
}

TEST_CASE("variables are spread by size, each with its optimiser's state") {
  Graph g;
  Value loss = sum(g.variable("large", {100}, init::ones()));
  for (const char* name : {"a", "b"}) loss = loss + sum(g.variable(name, {40}, init::ones()));
  Adam().minimize(loss);
  place_on_parameter_servers(g, 2);
  auto tasks = tasks_of_variables(g);
  CHECK(tasks["large"] == ps0);
  CHECK(tasks["adam/large/m"] == ps0);
  for (const char* name : {"a", "b", "adam/b/v"}) CHECK(tasks[name] == ps1);
}

struct Table {
  explicit Table(int shards) : table(graph, "table", {7, 2}, shards, init::ones()) {
    update = SGD({.learning_rate = 1}).minimize(sum(rows));
    place_on_parameter_servers(graph, 2);
  }
  Numbers first_column(Session session) const {
    const Value column = slice(rows, {0, 0}, {-1, 1});
    return numbers_in(session.run({{{ids, Tensor::of<int>({0, 1, 2, 3, 4, 5, 6})}}, {column}})[0]);
  }

  Graph graph;
  ShardedVariable table;
  Value ids = graph.input("ids", i32, {dynamic});
  Value rows = table.gather(ids);
  Effect update;
};

TEST_CASE("a sharded table is trained by rows, and restored into another number of shards") {
  const ScratchFolder folder;
  const LocalCluster cluster({.credentials = plaintext, .writable_folders = {folder.path()}});
  const SessionOptions options{.writable_folders = {folder.path()}};
  const Numbers trained{0, 1, 1, 0, 1, 1, -1};

  const Table three(3);
  const ShardedCheckpoints saver(three.graph, folder.path());
  Session session = cluster.session(three.graph, options);
  CHECK(!saver.restore_latest(session));
  session.run({.feeds = {{three.ids, Tensor::of<int>({6, 0, 3, 6})}}, .effects = {three.update}});
  CHECK(three.first_column(session) == trained);
  for (const int bad : {-1, 7})
    CHECK_THROWS_WITH(session.run({{{three.ids, Tensor::of<int>({bad})}}, {three.rows}}),
                      Contains("INVALID_ARGUMENT"));
  CHECK(read_weights(saver.save(session, 5)).at("table").shape() == Shape{7, 2});
  CHECK_THROWS_WITH(saver.save(session, 5), Contains("ALREADY_EXISTS"));

  const Table two(2);
  const ShardedCheckpoints restorer(two.graph, folder.path());
  const Session other = cluster.session(two.graph, options);
  CHECK(restorer.restore_latest(other) == 5);
  CHECK(two.first_column(other) == trained);

  const std::filesystem::path torn = restorer.save(other, 6).filename() += ".index";
  folder.write(torn.native(), "torn");
  CHECK(restorer.restore_latest(other) == 5);
  restorer.save(other, 6);
  CHECK(restorer.restore_latest(other) == 6);
}

TEST_CASE("an optimiser's state follows a table into other shards, and format 1.0's restores") {
  const ScratchFolder folder;
  const bool is_of_format_1_0 = GENERATE(false, true);
  std::vector<Numbers> ends;
  for (const int shards : {2, is_of_format_1_0 ? 2 : 3}) {
    Graph g;
    const ShardedVariable table(g, "table", {6, 1}, shards, init::ones());
    const Value rows = table.gather(g.constant(Tensor::of<int>({0, 3, 5})));
    const Effect update =
        Adagrad().minimize(sum(square(rows) * g.constant(Tensor::of<float>({1, 2, 3}, {3, 1}))));
    const ShardedCheckpoints checkpoints(g, folder.path());
    Session session(g, {.writable_folders = {folder.path()}});
    if (!checkpoints.restore_latest(session)) {
      session.run({.effects = {update}});
      is_of_format_1_0 ? Checkpoints(folder.path()).save(session, 1) : checkpoints.save(session, 1);
    }
    session.run({.effects = {update}});
    ends.push_back(numbers_in(session.run({.fetches = {rows}})[0]));
  }
  CHECK(ends[0] == ends[1]);
}

TEST_CASE("a task writes no checkpoint outside its own folders") {
  const ScratchFolder folder;
  const LocalCluster cluster;
  const Table table(2);
  const ShardedCheckpoints saver(table.graph, folder.path());
  CHECK_THROWS_WITH(
      saver.save(cluster.session(table.graph, {.writable_folders = {folder.path()}}), 1),
      Contains("PERMISSION_DENIED"));
}

TEST_CASE("a profile has the work of every task") {
  const ScratchFolder folder;
  const LocalCluster cluster;
  Graph g;
  const Value x = g.input("x", f32, {8, 8});
  const Value squared = on(g, ps1, [&] { return matmul(x, x); });
  const Value y = on(g, worker1, [&] { return tanh(squared); });
  const Profile profile;
  cluster.session(g).run({{{x, Tensor(f32, {8, 8})}}, {y}}, {.profile = profile});
  CHECK_THAT(profile.table(),
             Contains("1 steps") && Contains(squared.name()) && Contains(y.name()));
  profile.write_trace(folder / "trace.json");
  CHECK_THAT(read_file(folder / "trace.json"), Contains(ps1) && Contains(worker1));
}

TEST_CASE("a checkpoint of several tasks is of one instant, while another thread trains") {
  const ScratchFolder folder;
  const LocalCluster cluster({.credentials = plaintext, .writable_folders = {folder.path()}});
  Graph g;
  const Variable a = counter_on(g, ps0, "a"), b = counter_on(g, ps1, "b");
  const Effect first = a.assign_add(1);
  const Effect second = [&] {
    const auto after = g.after({first});
    return b.assign_add(on(g, worker0, [&] { return a * 0 + 1; }));
  }();
  const ShardedCheckpoints sharded(g, folder / "sharded");
  Session session = cluster.session(g, {.writable_folders = {folder.path()}});
  const std::jthread trainer(
      [step = session.prepare({.effects = {second}})](const std::stop_token& stop) {
        while (!stop.stop_requested()) step();
      });
  for (int i = 0; i < 10; ++i) {
    for (const NamedTensors& saved :
         {get_variables(session), read_weights(sharded.save(session, i))})
      CHECK(saved.at("a").item<float>() == saved.at("b").item<float>());
  }
}

TEST_CASE("named state can be freed") {
  LocalCluster cluster;
  cluster.target.state = "shared";
  Graph g;
  const Effect add = counter_on(g, ps1, "count").assign_add(1);
  Session early = cluster.session(g);
  early.run({.effects = {add}});
  CHECK(get_variable(cluster.session(g), "count").item<float>() == 1);
  free_state(cluster.target);
  CHECK(get_variable(cluster.session(g), "count").item<float>() == 0);
  CHECK(get_variable(early, "count").item<float>() == 1);
}

}  // namespace
}  // namespace weft::test
