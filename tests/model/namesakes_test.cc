#include "model/fixtures.h"

namespace weft::test {
namespace {

// Builds the same model with its two layers called in either order, as two compilers may.
using Build = std::function<Value(const Value& u, const Value& v, bool is_reversed)>;

Value in_order(bool is_reversed, const std::function<Value()>& left,
               const std::function<Value()>& right) {
  const Value first = is_reversed ? right() : left(), second = is_reversed ? left() : right();
  return is_reversed ? second - first : first - second;
}

Session session_of(const Build& build, bool is_reversed) {
  Graph graph;
  const Value u = graph.input("u", f32, {1, 2}), v = graph.input("v", f32, {1, 2});
  Adam().minimize(sum(build(u, v, is_reversed)));
  return Session(graph);
}

Value project(const Value& x) { return Dense(2)(x); }

TEST_CASE("layers that were numbered in another order are not restored into each other") {
  const Build declared = [](const Value& u, const Value&, bool is_reversed) {
    Dense a(2), b(2);
    return in_order(
        is_reversed, [&] { return a(u); }, [&] { return b(u); });
  };
  const Build towers = [](const Value& u, const Value& v, bool is_reversed) {
    return in_order(
        is_reversed, [&] { return project(project(u)); }, [&] { return project(project(v)); });
  };
  const Build twins = [](const Value& u, const Value&, bool is_reversed) {
    return in_order(
        is_reversed, [&] { return project(u); }, [&] { return project(u); });
  };
  const Build build = GENERATE_COPY(declared, towers, twins);
  const Session saved = session_of(build, false), same = session_of(build, false),
                other = session_of(build, true);
  const ScratchFolder folder;
  for (const char* name : {"w.safetensors", "w.npz", "w"}) {
    save_weights(saved, folder / name);
    CHECK(restore_weights(same, folder / name).unused.empty());
    CHECK(read_weights(folder / name).size() == get_variables(saved).size());
    CHECK_THROWS_WITH(restore_weights(other, folder / name), Contains("another order"));
  }
  const Checkpoints checkpoints(folder / "run");
  checkpoints.save(saved, 1);
  CHECK(checkpoints.restore_latest(same) == 1);
  CHECK_THROWS_WITH(checkpoints.restore_latest(other), Contains("another order"));
}

TEST_CASE("layers whose order is forced, or that have names, restore however they were made") {
  const Build chain = [](const Value& u, const Value&, bool is_reversed) {
    Dense a(2), b(2);
    return is_reversed ? a(b(u)) : b(a(Dropout(0.5)(u, Mode::inference)));
  };
  const Build named = [](const Value& u, const Value&, bool is_reversed) {
    Dense a(2), b(2, {.name = is_reversed ? "dense_1" : "dense"});
    return in_order(
        is_reversed, [&] { return a(u); }, [&] { return b(u); });
  };
  const Build build = GENERATE_COPY(chain, named);
  const ScratchFolder folder;
  save_weights(session_of(build, false), folder / "w");
  CHECK(restore_weights(session_of(build, true), folder / "w").missing.empty());
}

}  // namespace
}  // namespace weft::test
