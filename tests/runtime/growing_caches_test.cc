// Results that take the memory of feeds which are given up.

#include <catch2/catch.hpp>

#include <numeric>

#include "support/elements.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

Numbers counting(int count) {
  Numbers all(count);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

struct Cache {
  Graph g;
  const Value cache = g.input("cache", f32, {1, dynamic}), next = g.input("next", f32, {1, 1});
  const SessionOptions on_cpu{.device = "cpu"};
};

TEST_CASE_METHOD(Cache, "a cache that is given up grows in place") {
  const Value longer = concat({cache, next}, 1);
  const Step step = Session(g, on_cpu).prepare({{cache, next}, {longer, sum(longer)}});
  Tensors state{Tensor(f32, {1, 1}), {}};
  int moves = 0;
  for (int i = 1; i < 500; ++i) {
    state[1] = Tensor::of<float>({float(i)}, {1, 1});
    const void* const before = state[0].bytes().data();
    state = step(std::move(state));
    moves += state[0].bytes().data() != before;
    REQUIRE(state[1].item<float>() == float(i * (i + 1)) / 2);
  }
  CHECK(numbers_in(state[0]) == counting(500));
  CHECK(moves < 20);

  SECTION("but not if it is still held") {
    const auto extended = [&](float value) {
      return step(Tensors{state[0], Tensor::of<float>({value}, {1, 1})})[0];
    };
    const Tensor one = extended(-1), other = extended(-2);
    CHECK(one.data<float>()[500] == -1);
    CHECK(other.data<float>()[500] == -2);
  }
}

TEST_CASE_METHOD(Cache, "a write at a position is in place, unless the old cache is wanted too") {
  const Value position = g.input("position", i32, {1, 2});
  const Value written = apply("TensorScatterUpdate", {cache, position, reshape(next, {1})})[0];
  const bool keeps_old = GENERATE(false, true);
  const Step step =
      Session(g, on_cpu).prepare({{cache, next, position}, {written, keeps_old ? cache : next}});
  Tensors feeds{Tensor(f32, {1, 4}), Tensor::of<float>({7}, {1, 1}),
                Tensor::of<int>({0, 2}, {1, 2})};
  const void* const before = feeds[0].bytes().data();
  const Tensors results = step(std::move(feeds));
  CHECK(numbers_in(results[0]) == Numbers{0, 0, 7, 0});
  CHECK(numbers_in(results[1]) == (keeps_old ? Numbers(4) : Numbers{7}));
  CHECK((results[0].bytes().data() == before) == !keeps_old);
}

TEST_CASE_METHOD(Cache, "a loop's cache grows along a later axis without a copy of itself") {
  const Value keys = g.input("keys", f32, {dynamic, 3, dynamic, 4}), end = g.input("end", i32, {});
  const Values last = while_loop(
      {keys, sum(keys, {.axes = Dims{2}, .keep_dims = true})},
      [&](const Values& now) { return size_of(now[0], 2) < end; },
      [&](const Values& now) -> Values {
        const Value longer = concat({now[0], now[1]}, -2);
        return {longer, max(longer, {.axes = Dims{2}, .keep_dims = true}) + 1};
      },
      {.shapes = {keys.shape(), {dynamic, 3, 1, 4}}});
  const Tensors feeds{Tensor::of(counting(48), {2, 3, 2, 4}).cast(f32), Tensor::scalar(9)};
  const Profile profile;
  const Tensors results =
                    Session(g, on_cpu).prepare({{keys, end}, last})(feeds, {.profile = profile}),
                expected = Session(g, {.optimize = false}).prepare({{keys, end}, last})(feeds);
  CHECK(results[0].shape() == Shape{2, 3, 9, 4});
  CHECK(numbers_in(results[0]) == numbers_in(expected[0]));
  CHECK(numbers_in(results[1]) == numbers_in(expected[1]));
  CHECK_THAT(profile.table(), Catch::Contains(",2,3,4]"));
}

TEST_CASE_METHOD(Cache, "a variable that grows leaves what was read of it alone") {
  const Value handle =
      g.apply("VarHandleOp", {}, {{"dtype", f32}, {"shape", Shape{1, dynamic}}})[0];
  const Value held = apply("ReadVariableOp", {handle}, {{"dtype", f32}})[0];
  Session session(g, on_cpu);
  session.run({{{next, Tensor(f32, {1, 1})}}, {}, {g.effect("AssignVariableOp", {handle, next})}});
  const Step append = session.prepare(
      {{next}, {}, {g.effect("AssignVariableOp", {handle, concat({held, next}, 1)})}});
  Tensor earlier;
  for (int i = 1; i < 100; ++i) {
    if (i == 50) earlier = session.run({.fetches = {held}})[0];
    append({Tensor::of<float>({float(i)}, {1, 1})});
  }
  CHECK(numbers_in(earlier) == counting(50));
  CHECK(numbers_in(session.run({.fetches = {held}})[0]) == counting(100));
}

TEST_CASE_METHOD(Cache, "the filled part of a cache is read as it was, whatever is written later") {
  const Variable rows = g.variable("rows", Tensor::of<float>({0, 1, 2, 3, 4, 5}, {1, 3, 2}));
  const Value sizes = g.input("sizes", i32, {3}), filled = slice(rows, {0, 0, 0}, sizes);
  const auto order = g.after({filled});
  const Step step = Session(g, on_cpu).prepare({{sizes}, {filled}, {rows.assign_add(rows)}});
  CHECK(numbers_in(step({Tensor::of<int>({1, 2, 2})})[0]) == Numbers{0, 1, 2, 3});
  CHECK(numbers_in(step({Tensor::of<int>({1, 2, 1})})[0]) == Numbers{0, 4});
}

}  // namespace
}  // namespace weft::test
