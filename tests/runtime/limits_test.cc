#include <catch2/catch.hpp>

#include "support/graph_text.h"
#include "support/scratch_folder.h"
#include "weft/weft.h"

namespace weft {
namespace {

using Catch::Contains;
using namespace test;

TEST_CASE("a session keeps within its memory limit, and goes on after a refusal") {
  Graph g;
  const Value size = g.input("size", i32, {1});
  const Value ones = apply("Fill", {size, g.constant(Tensor::scalar(1.0f))})[0];
  const Step step =
      Session(g, {.device = "cpu", .memory_limit = 10 << 20}).prepare({{size}, {ones}});
  const auto filled = [&](int count) { return step({Tensor::of<int>({count})})[0]; };

  CHECK_THROWS_WITH(filled(1 << 30), Contains("RESOURCE_EXHAUSTED") && Contains("memory limit"));
  for (int i = 0; i < 20; ++i) CHECK(filled(1 << 20).count() == 1 << 20);

  // Results count for as long as the caller holds them.
  Tensors held = {filled(1 << 20), filled(1 << 20)};
  CHECK_THROWS_WITH(filled(1 << 20), Contains("memory limit"));
  held.clear();
  CHECK_NOTHROW(filled(1 << 20));
}

TEST_CASE("a loop that hoards meets the memory limit") {
  Graph g;
  const auto forever = [&](const Values&) { return g.constant(Tensor::scalar(true)); };
  const Value text =
      while_loop({g.constant(Tensor::scalar(std::string("ab")))}, forever, [](const Values& v) {
        return apply("StringJoin", {v[0], v[0]});
      })[0];
  const Value list = while_loop({empty_list(g, f32, {1000}), g.constant(Tensor(f32, {1000}))},
                                forever, [](const Values& v) {
                                  return Values{list_push(v[0], v[1]), v[1] + 1};
                                })[0];
  Session session(g, {.device = "cpu", .memory_limit = 1 << 20});
  CHECK_THROWS_WITH(session.run({.fetches = {text}}), Contains("memory limit"));
  CHECK_THROWS_WITH(session.run({.fetches = {list_size(list)}}), Contains("memory limit"));
}

TEST_CASE("more than the machine has is refused without a limit") {
  CHECK_THROWS_WITH(Tensor(f32, {std::int64_t{1} << 45}), Contains("RESOURCE_EXHAUSTED"));
}

TEST_CASE("a model that never finishes opening meets its deadline") {
  const std::string types = attr_text("component_types", "list { type: DT_FLOAT }");
  const ScratchFolder folder;
  const auto path = folder.write(
      "waits.meta",
      cat("graph_def { ", node_text("queue", "FIFOQueueV2", {}, types),
          node_text("wait", "QueueDequeueV2", {"queue"}, types),
          "} collection_def { key: 'table_initializer' value { node_list { value: 'wait' } } }"));
  CHECK_THROWS_WITH(Model(path, {.loading = {.timeout = std::chrono::milliseconds(20)}}),
                    Contains("DEADLINE_EXCEEDED"));
}

TEST_CASE("a deadline ends a step in the middle of its products, and tears no update") {
  Graph g;
  const Variable w = g.variable("w", {1024, 1024}, init::ones());
  Value y = w;
  for (int i = 0; i < 1000; ++i) y = matmul(y, w) / 1024;
  Session session(g, {.threads = GENERATE(1, 2), .device = "cpu"});
  const Step step = session.prepare({.effects = {w.assign_add(y)}});
  CHECK_THROWS_WITH(step({}, {.timeout = std::chrono::milliseconds(200)}),
                    Catch::Contains("DEADLINE_EXCEEDED"));
  const Tensor weights = get_variable(session, "w");
  CHECK(std::ranges::count(weights.data<float>(), 1) == 1 << 20);
}

}  // namespace
}  // namespace weft
