#include <numeric>
#include <thread>

#include "model/fixtures.h"

namespace weft::test {
namespace {

using Steps = std::vector<std::int64_t>;

TEST_CASE_METHOD(Affine, "only the last checkpoints are kept") {
  const Checkpoints checkpoints(folder / "run", {.keep = 2});
  CHECK(!checkpoints.restore_latest(session));
  for (const int step : {10, 30, 20, 20}) {
    set_variable(session, "shift", Tensor::scalar<float>(step));
    checkpoints.save(session, step);
  }
  CHECK(checkpoints.steps() == Steps{30, 20});
  CHECK(!fs::exists(folder / "run/ckpt-10.index"));
  CHECK(!fs::exists(folder / "run/ckpt-10.data-00000-of-00001"));
  const Session other(graph);
  CHECK(Checkpoints(folder / "run").restore_latest(other) == 20);
  CHECK(get_variable(other, "shift").item<float>() == 20);
  CHECK(read_weights(folder / "run").at("shift").item<float>() == 20);

  graph.variable("added", Tensor::scalar(1));
  CHECK_THROWS_WITH(checkpoints.restore_latest(other), Contains("lacks \"added\""));
  folder.write("checkpoint", "model_checkpoint_path: 'model.ckpt-4'");
  CHECK_THROWS_WITH(Checkpoints(folder.path()).save(session, 1), Contains("model.ckpt-4"));
}

// Each is built anew, as in a new process.
struct Training {
  Graph graph;
  Value noise = random_normal(graph, {8, 4});
  Value loss = mean(square(Dense(1)(Dropout(0.5)(Dense(16)(noise), Mode::training)) - 1));
  Effect update = Adam().minimize(loss);
  Session session{graph};

  void run(int steps) {
    for (int i = 0; i < steps; ++i) session.run({.effects = {update}});
  }
};

TEST_CASE("training resumes bit for bit, with its optimiser and its random numbers") {
  const ScratchFolder folder;
  const Checkpoints checkpoints(folder.path());
  Training whole, resumed;
  whole.run(5);
  checkpoints.save(whole.session, 5);
  whole.run(4);
  REQUIRE(checkpoints.restore_latest(resumed.session) == 5);
  resumed.run(4);
  for (const auto& [name, value] : get_variables(whole.session)) {
    INFO(name);
    CHECK(identical(get_variable(resumed.session, name), value));
  }
}

TEST_CASE_METHOD(Affine,
                 "a resume finds the last whole checkpoint, and never starts again unasked") {
  const Checkpoints checkpoints(folder.path());
  for (const int step : {9, 10, 11}) {
    set_variable(session, "shift", Tensor::scalar<float>(step));
    checkpoints.save(session, step);
  }
  const Session other(graph);
  int expected = 11;
  SECTION("the list is missing") { fs::remove(folder / "checkpoint"); }
  SECTION("the list is empty") { folder.write("checkpoint", ""); }
  SECTION("the latest has lost a file") {
    fs::remove(folder / GENERATE("ckpt-11.index", "ckpt-11.data-00000-of-00001"));
    expected = 10;
  }
  SECTION("the latest is cut short") {
    fs::resize_file(folder / GENERATE("ckpt-11.index", "ckpt-11.data-00000-of-00001"), 5);
    expected = 10;
  }
  CHECK(checkpoints.restore_latest(other) == expected);
  CHECK(get_variable(other, "shift").item<float>() == expected);

  for (const int step : {9, 10, 11}) folder.write(cat("ckpt-", step, ".index"), "torn");
  CHECK_THROWS_WITH(checkpoints.restore_latest(other), Contains("is whole"));
}

TEST_CASE_METHOD(Affine, "savers take turns, and all that they keep is found") {
  const Checkpoints checkpoints(folder.path(), {.keep = 0});
  const auto save_from = [&](int first) {
    for (int step = first; step < 40; step += 2) checkpoints.save(session, step);
  };
  { const std::jthread odd(save_from, 1), even(save_from, 0); }
  Steps found = checkpoints.steps(), all(40);
  std::ranges::sort(found);
  std::iota(all.begin(), all.end(), 0);
  CHECK(found == all);
}

TEST_CASE_METHOD(Affine, "a save clears away what a killed one left, and nothing else") {
  const Checkpoints checkpoints(folder.path(), {.keep = 2});
  checkpoints.save(session, 1);
  save_weights(session, folder / "ckpt-7");
  save_weights(session, folder / "ckpt-70");
  folder.write(".weft-saving", "ckpt-7\nckpt-1\nckpt-70");
  const fs::path abandoned = folder.write(".weft-1-0.tmp", "half");
  FileReplacement at_work(folder / "notes");
  checkpoints.save(session, 2);
  CHECK(checkpoints.steps() == Steps{70, 1, 2});
  CHECK(!fs::exists(abandoned));
  CHECK(!fs::exists(folder / "ckpt-7.data-00000-of-00001"));
  CHECK_NOTHROW(at_work.commit());
}

TEST_CASE_METHOD(Affine, "a checkpoint holds mutable tables") {
  const Value table =
      graph.apply("MutableHashTableV2", {}, {{"key_dtype", i64}, {"value_dtype", f32}})[0];
  const Value key = graph.constant(Tensor::scalar<std::int64_t>(42));
  const Effect put = graph.effect("LookupTableInsertV2", {table, key, shift});
  const Value found = apply("LookupTableFindV2", {table, key, zeros_like(shift)})[0];
  const bool is_filled = GENERATE(false, true);
  Session other(graph);
  (is_filled ? session : other).run({.effects = {put}});
  Checkpoints(folder.path()).save(session, 1);
  Checkpoints(folder.path()).restore_latest(other);
  CHECK(other.run({.fetches = {found}})[0].item<float>() == (is_filled ? 10 : 0));
}

TEST_CASE_METHOD(Affine, "a checkpoint holds what is in queues, and how they shuffle") {
  const Attrs types{{"component_types", std::vector{f32}}};
  const Value queue = graph.apply(GENERATE("FIFOQueueV2", "RandomShuffleQueueV2"), {}, types)[0];
  const Effect put = graph.effect("QueueEnqueueV2", {queue, x});
  const Value next = apply("QueueDequeueV2", {queue}, types)[0];
  Session other(graph);
  other.run({{{x, Tensor::of(Floats{-1, -1})}}, {}, {put}});
  for (int i = 0; i < 20; ++i) session.run({{{x, Tensor::of(Floats(2, i))}}, {}, {put}});
  Checkpoints(folder.path()).save(session, 1);
  Checkpoints(folder.path()).restore_latest(other);
  CHECK(other.run({.fetches = apply("QueueSizeV2", {queue})})[0].item<int>() == 20);
  for (int i = 0; i < 20; ++i)
    CHECK(identical(other.run({.fetches = {next}})[0], session.run({.fetches = {next}})[0]));
}

TEST_CASE_METHOD(Affine, "a save does not wait for ever for a step that waits for a queue") {
  const Attrs types{{"component_types", std::vector{f32}}};
  const Value next = apply("QueueDequeueV2", graph.apply("FIFOQueueV2", {}, types), types)[0];
  const Step starved = session.prepare({.fetches = {next + shift}});
  const std::jthread caller([&](const std::stop_token& stop) {
    try {
      starved({}, {.stop = stop});
    } catch (const Error&) {
      return;
    }
  });
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  CHECK(read_weights(Checkpoints(folder.path()).save(session, 1)).contains("shift"));
}

}  // namespace
}  // namespace weft::test
