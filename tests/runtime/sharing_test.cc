// What a session's steps and shapes share: programs, packed weights and working memory.

#include <catch2/catch.hpp>
#include <unistd.h>

#include <fstream>

#include "core/tensors.h"
#include "runtime/environment/program_cache.h"
#include "support/elements.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

std::int64_t resident() {
  std::int64_t size = 0, pages = 0;
  std::ifstream("/proc/self/statm") >> size >> pages;
  return pages * sysconf(_SC_PAGESIZE);
}

TEST_CASE("the cache drops what was used longest ago, but leaves each owner a few") {
  ProgramCache cache(40);
  const int busy = 0, quiet = 0;
  const auto program = std::make_shared<int>();
  cache.add(&quiet, {0}, program, 1);
  for (int shape = 0; shape < 100; ++shape) {
    cache.add(&busy, {shape}, program, 1);
    REQUIRE(cache.find(&busy, {0}));
  }
  CHECK((cache.find(&quiet, {0}) && cache.find(&busy, {92}) && !cache.find(&busy, {91})));
  cache.forget(&busy);
  CHECK(program.use_count() == 2);
}

TEST_CASE("the cache grows to its limit only for programs that are needed again") {
  ProgramCache cache(40);
  const int owner = 0;
  const auto misses_of = [&](int shapes) {
    int misses = 0;
    for (int shape = 0; shape < shapes; ++shape) {
      misses += !cache.find(&owner, {shape});
      cache.add(&owner, {shape}, std::make_shared<int>(), 1);
    }
    return misses;
  };
  CHECK(misses_of(40) == 40);
  CHECK(!cache.find(&owner, {29}));
  misses_of(40);
  CHECK(misses_of(40) == 0);
  misses_of(41);
  CHECK(misses_of(41) == 41);
}

TEST_CASE("a weight that is held packed reads, updates and restores as any other") {
  Graph g;
  const int kind = GENERATE(0, 1, 2, 3);
  const Variable w = g.variable(
      "w", kind < 2 ? Shape{131, 131} : Shape{3, 3, 32, kind == 2 ? 48 : 50}, init::uniform(-1, 1));
  const Value x = g.input("x", f32, kind < 2 ? Shape{3, 131} : Shape{4, 18, 18, 32});
  const Value y = kind < 2 ? matmul(x, w, {.transpose_b = kind == 1}) : conv2d(x, w);
  Session session(g, {.device = "cpu"});
  const Tensor ones = session.run({.fetches = {random_uniform(g, x.shape().dims())}})[0],
               start = get_variable(session, "w");
  const Step apply = session.prepare({{x}, {y}}), twice = session.prepare({{x}, {y * 2}});
  const Tensor first = apply({ones})[0], doubled = twice({ones})[0];
  CHECK(identical(get_variable(session, "w"), start));

  session.run({.effects = {w.assign_add(w)}});
  CHECK(identical(apply({ones})[0], doubled));
  set_variable(session, "w", start);
  CHECK(identical(twice({ones})[0], doubled));
  CHECK(identical(apply({ones})[0], first));
  CHECK(identical(session.run({.fetches = {w * 1.0 + 0.0}})[0], start));
}

TEST_CASE("a constant that is held packed is whole for whoever else reads it") {
  Graph g;
  const Tensor start = Session(g).run({.fetches = {random_uniform(g, {131, 131})}})[0];
  const Value w = g.constant(start), x = g.input("x", f32, {GENERATE(int64_t{1}, dynamic), 131});
  const Tensor row = start.rows(0, 1);
  const Step apply = Session(g, {.device = "cpu"}).prepare({{x}, {matmul(matmul(x, w), w)}});
  const Tensor first = apply({row})[0];
  CHECK(identical(Session(g).run({.fetches = {w}})[0], start));
  CHECK(identical(apply({row})[0], first));
}

TEST_CASE("so is a channels-first kernel, which is transposed before it is packed") {
  Graph g;
  const Tensor start = Session(g).run({.fetches = {random_uniform(g, {40, 33, 3, 3})}})[0];
  const int64_t size = GENERATE(3, 40);
  const Value w = g.constant(start), x = g.input("x", f32, {1, size, size, 33});
  const Step apply =
      Session(g, {.device = "cpu"}).prepare({{x}, {conv2d(x, transpose(w, {2, 3, 1, 0}))}});
  apply({Tensor(f32, x.shape())});
  CHECK(identical(Session(g).run({.fetches = {w}})[0], start));
}

TEST_CASE("sessions that share a packed weight do not share its updates") {
  Graph g;
  const Variable w = g.variable("w", {131, 131}, init::ones());
  const Value y = sum(matmul(ones_like(g.constant(Tensor(f32, {1, 131}))), w));
  const Effect twice = w.assign_add(w);
  Session changing(g, {.device = "cpu"}), staying(g, {.device = "cpu"});
  const Step changed = changing.prepare({.fetches = {y}});
  const float start = changed()[0].item<float>();
  // Its step goes, and leaves its variable packed.
  CHECK(staying.prepare({.fetches = {y}})()[0].item<float>() == start);
  changing.run({.effects = {twice}});
  CHECK(changed()[0].item<float>() == 2 * start);
  CHECK(staying.run({.fetches = {y}})[0].item<float>() == start);
}

TEST_CASE("sessions share a table that is read as it stands, until one changes it") {
  [[maybe_unused]] const std::int64_t before = resident();
  Graph g;
  const Variable table = g.variable("table", {3500, 4096}, init::ones());
  const Value row = g.input("row", i32, {}), y = sum(gather(table, row));
  std::vector<Session> sessions;
  const auto read = [&](Session& session) {
    return session.run({{{row, Tensor::scalar(7)}}, {y}})[0].item<float>();
  };
  for (int opened = 0; opened < 4; ++opened)
    CHECK(read(sessions.emplace_back(g, SessionOptions{.device = "cpu"})) == 4096);
#ifndef WEFT_SANITIZED
  CHECK(resident() - before < 96 << 20);
#endif
  sessions[0].run({.effects = {table.assign_add(table)}});
  CHECK(read(sessions[0]) == 2 * 4096);
  CHECK(read(sessions[1]) == 4096);
}

TEST_CASE("a shared weight is overwritten by a step that never reads it") {
  Graph g;
  const Variable w = g.variable("w", {256, 256}, init::zeros());
  const Value x = g.input("x", f32, {}), total = sum(w.read());
  Session first(g), second(g);
  CHECK(second.run({.fetches = {total}})[0].item<float>() == 0);
  first.run({{{x, Tensor::scalar(2.0F)}}, {}, {w.assign(broadcast_to(x, {256, 256}))}});
  CHECK(first.run({.fetches = {total}})[0].item<float>() == 2 * 256 * 256);
  CHECK(second.run({.fetches = {total}})[0].item<float>() == 0);
}

TEST_CASE("three sessions of two steps each hold one copy of a weight") {
  [[maybe_unused]] const std::int64_t before = resident();
  Graph g;
  const Value x = g.input("x", f32, {dynamic, 4096});
  const Value w = GENERATE(false, true) ? g.variable("w", {4096, 4096}, init::zeros()).read()
                                        : g.constant(Tensor(f32, {4096, 4096}));
  const Value y = matmul(x, transpose(w, {1, 0}));
  std::vector<Step> steps;
  for (int opened = 0; opened < 3; ++opened) {
    Session session(g, {.threads = 1, .device = "cpu"});
    for (int i = 1; i <= 2; ++i) {
      const Step& step = steps.emplace_back(session.prepare({{x}, {sum(y + i)}}));
      CHECK(step({Tensor(f32, {1, 4096})})[0].item<float>() == 4096 * i);
    }
  }
#ifndef WEFT_SANITIZED
  CHECK(resident() - before < 96 << 20);
#endif
}

TEST_CASE("working memory that one step has left is no reason to refuse another") {
  Graph g;
  const Value x = g.input("x", f32, {dynamic, 1}), outer = matmul(x, x, {.transpose_b = true});
  Session session(g, {.threads = 1, .device = "cpu", .memory_limit = 100 << 20});
  const Tensor column(f32, {4096, 1});
  CHECK(session.run({{{x, column}}, {sum(outer)}})[0].item<float>() == 0);
  CHECK(session.run({{{x, column}}, {outer}})[0].count() == 1 << 24);
}

}  // namespace
}  // namespace weft::test
