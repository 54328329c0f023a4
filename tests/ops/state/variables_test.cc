#include <algorithm>
#include <future>

#include "ops/state/live_graph.h"

namespace weft::testing {
namespace {

using Catch::Contains;

const Scenario scenario{"VarHandleOp",         "ReadVariableOp",      "AssignVariableOp",
                        "AssignAddVariableOp", "AssignSubVariableOp", "VarIsInitializedOp",
                        "VariableShape",       "ResourceCountUpTo",   "DisableCopyOnRead",
                        "DestroyResourceOp"};

Value bare_handle(Graph& graph, DType dtype, const Shape& shape, const char* name = "bare") {
  return graph.apply("VarHandleOp", {},
                     {{"dtype", dtype}, {"shape", shape}, {"shared_name", name}})[0];
}

Tensor read(LiveGraph& live, const Value& handle, DType dtype = f64) {
  return live.get("ReadVariableOp", handle, {}, {{"dtype", dtype}})[0];
}

TEST_CASE("a variable of any number type keeps its updates from step to step") {
  const DType dtype = GENERATE(f16, bf16, f32, f64, i8, i32, i64, u8);
  LiveGraph live;
  const Variable v = live.graph.variable("v", values({1, 2, 3}).cast(dtype));
  live.run(v.assign_add(live.graph.constant(values({10, 20, 30}).cast(dtype))));
  live.run(v.assign_sub(1));
  CHECK(live.numbers(v) == Numbers{10, 21, 32});
  CHECK(live.get(v).dtype() == dtype);
  live.run(v.assign(7));
  CHECK(live.numbers(v) == Numbers{7, 7, 7});
}

TEST_CASE("a variable holds strings") {
  LiveGraph live;
  const Variable v = live.graph.variable("v", strings({"a", "b"}));
  CHECK(texts_in(live.get(v)) == Texts{"a", "b"});
  live.run(v.assign(live.graph.constant(strings({"", "longer than a short string"}))));
  CHECK(texts_in(live.get(v)) == Texts{"", "longer than a short string"});
}

TEST_CASE("each session has variables of its own") {
  LiveGraph live;
  const Variable v = live.graph.variable("v", values({1}));
  live.run(v.assign_add(1));
  CHECK(numbers_in(Session(live.graph).run({.fetches = {v}})[0]) == Numbers{1});
  CHECK(live.numbers(v) == Numbers{2});
}

TEST_CASE("a read of a variable is a snapshot") {
  LiveGraph live;
  const Variable v = live.graph.variable("v", values({1, 2}));
  const Value before = v.read();
  const auto first = live.graph.after({before});
  const Effect update = v.assign_add(10);
  const auto second = live.graph.after({update});
  const Step step = live.session.prepare({.fetches = {before, before * 2, v.read()}});
  const Tensors once = step();
  const Tensors twice = step();
  CHECK(numbers_in(once[0]) == Numbers{1, 2});
  CHECK(numbers_in(once[1]) == Numbers{2, 4});
  CHECK(numbers_in(once[2]) == Numbers{11, 12});
  CHECK(numbers_in(twice[0]) == Numbers{11, 12});
  CHECK(numbers_in(twice[2]) == Numbers{21, 22});
}

TEST_CASE("two variables can swap their values in one step") {
  LiveGraph live;
  const Variable a = live.graph.variable("a", values({1, 2}));
  const Variable b = live.graph.variable("b", values({3, 4}));
  const Value old_a = a.read();
  const Value old_b = b.read();
  {
    const auto ordered = live.graph.after({old_a, old_b});
    live.run(group({a.assign(old_b), b.assign(old_a)}));
  }
  CHECK(live.numbers(a) == Numbers{3, 4});
  CHECK(live.numbers(b) == Numbers{1, 2});
}

TEST_CASE("a variable can be given a rearrangement of itself") {
  LiveGraph live;
  const Variable v = live.graph.variable("v", values({1, 2, 3, 4}, {2, 2}));
  live.run(v.assign(transpose(v, {1, 0})));
  CHECK(live.numbers(v) == Numbers{1, 3, 2, 4});
  live.run(v.assign_add(transpose(v, {1, 0})));
  CHECK(live.numbers(v) == Numbers{2, 5, 5, 8});
  live.run(v.assign(matmul(v, v)));
  CHECK(live.numbers(v) == Numbers{29, 50, 50, 89});
}

TEST_CASE("a variable shares no memory with feeds, fetches, constants or other variables") {
  LiveGraph live;
  const Variable v = live.graph.variable("v", values({0, 0}));
  const Variable copy = live.graph.variable("copy", values({0, 0}));
  const Value x = live.graph.input("x", f64, {2});
  Numbers memory = {1, 2};
  live.session.run(
      {.feeds = {{x, Tensor::wrap(std::span(memory), {2})}}, .effects = {v.assign(x)}});
  memory[0] = 100;
  live.get(v).data<double>()[1] = 100;
  live.run(copy.assign(v));
  live.run(v.assign_add(1));
  CHECK(live.numbers(v) == Numbers{2, 3});
  CHECK(live.numbers(copy) == Numbers{1, 2});
  CHECK(memory == Numbers{100, 2});

  const Effect reset = v.assign(live.graph.constant(values({5, 6})));
  for (int round = 0; round < 2; ++round) {
    live.run(reset);
    live.run(v.assign_add(1));
    CHECK(live.numbers(v) == Numbers{6, 7});
  }
}

TEST_CASE("a prepared step sees every kind of change to a variable that it only reads") {
  LiveGraph live;
  const Variable w = live.graph.variable("w", Tensor::of<float>({1, 2, 3, 4}, {2, 2}));
  const Value x = live.graph.input("x", f32, {1, 2});
  const Step step = live.session.prepare({.feeds = {x}, .fetches = {matmul(x, w * 2)}});
  const auto doubled_sums = [&] {
    return numbers_in(step({Tensor::of<float>({1, 1}, {1, 2})})[0]);
  };
  const Tensor ones = Tensor::of<float>({1, 1}, {1, 2});
  const Tensor zero = Tensor::scalar(0.F);
  CHECK(doubled_sums() == Numbers{8, 12});
  live.run(w.assign_add(1));
  CHECK(doubled_sums() == Numbers{12, 16});
  live.run("ResourceScatterAdd", w.handle(), {ints({0}), ones});
  CHECK(doubled_sums() == Numbers{14, 18});
  live.run("ResourceSparseApplyProximalGradientDescent", w.handle(),
           {Tensor::scalar(1.F), zero, zero, ones, ints({1})});
  CHECK(doubled_sums() == Numbers{12, 16});
  live.run(w.assign(1));
  CHECK(doubled_sums() == Numbers{4, 4});
}

TEST_CASE("concurrent steps lose no update of a variable, and see none half done") {
  constexpr int threads = 4;
  constexpr int rounds = 200;
  constexpr std::int64_t size = 5000;
  LiveGraph live;
  const Variable dense = live.graph.variable("dense", Tensor(i64, {size}));
  const Variable rows = live.graph.variable("rows", Tensor(f32, {2}));
  const Effect add_rows = rows.scatter_add(live.graph.constant(ints({1, 1})),
                                           live.graph.constant(Tensor::of<float>({1, 2})));
  const Step update =
      live.session.prepare({.effects = {dense.assign_add(3), dense.assign_sub(1), add_rows}});
  const Step look = live.session.prepare({.fetches = {dense}});
  const auto count_torn_reads = [&] {
    int torn = 0;
    for (int round = 0; round < rounds; ++round) {
      update();
      const Numbers seen = numbers_in(look()[0]);
      torn += std::ranges::count(seen, seen[0]) != size;
    }
    return torn;
  };
  std::vector<std::future<int>> workers;
  for (int i = 0; i < threads; ++i)
    workers.push_back(std::async(std::launch::async, count_torn_reads));
  for (auto& worker : workers) CHECK(worker.get() == 0);
  CHECK(live.numbers(min(dense)) == Numbers{2 * threads * rounds});
  CHECK(live.numbers(max(dense)) == Numbers{2 * threads * rounds});
  CHECK(live.numbers(rows) == Numbers{0, 3 * threads * rounds});
}

TEST_CASE("a variable has no value before it is assigned, or after it is destroyed") {
  LiveGraph live;
  const Value handle = bare_handle(live.graph, f64, {1});
  const Step is_set = live.session.prepare({.fetches = apply("VarIsInitializedOp", {handle})});
  const auto says_so = Contains("the variable \"bare\" is uninitialized");
  CHECK_FALSE(is_set()[0].item<bool>());
  CHECK_THROWS_WITH(read(live, handle), says_so && Contains("FAILED_PRECONDITION"));
  CHECK_THROWS_WITH(live.run("AssignAddVariableOp", handle, {values({1})}), says_so);
  live.run("AssignVariableOp", handle, {values({4})});
  live.run("DisableCopyOnRead", handle);
  CHECK(is_set()[0].item<bool>());
  CHECK(numbers_in(read(live, handle)) == Numbers{4});
  live.run("DestroyResourceOp", handle);
  CHECK_FALSE(is_set()[0].item<bool>());
  CHECK_THROWS_WITH(read(live, handle), says_so);
  CHECK_THROWS_WITH(live.run("DestroyResourceOp", handle, {}, {{"ignore_lookup_error", false}}),
                    Contains("NOT_FOUND"));
}

TEST_CASE("a variable counts as initialised from its assignment on, within one step") {
  LiveGraph live;
  const Value handle = bare_handle(live.graph, f64, {});
  const Value before = apply("VarIsInitializedOp", {handle})[0];
  const auto first = live.graph.after({before});
  const auto second = live.graph.after(
      {live.graph.effect("AssignVariableOp", live.constants({real(1)}, {handle}))});
  const Tensors seen =
      live.session.run({.fetches = {before, apply("VarIsInitializedOp", {handle})[0]}});
  CHECK_FALSE(seen[0].item<bool>());
  CHECK(seen[1].item<bool>());
}

TEST_CASE("handles with one shared name are one variable") {
  LiveGraph live;
  const Value first = bare_handle(live.graph, f64, {});
  const Value second = bare_handle(live.graph, f64, {});
  live.run("AssignVariableOp", first, {real(1)});
  live.run(group({live.graph.effect("AssignAddVariableOp", live.constants({real(2)}, {first})),
                  live.graph.effect("AssignAddVariableOp", live.constants({real(4)}, {second}))}));
  CHECK(numbers_in(read(live, second)) == Numbers{7});
  CHECK_THROWS_WITH(read(live, bare_handle(live.graph, f64, {}, "other")), Contains("other"));
  CHECK_THROWS_WITH(read(live, bare_handle(live.graph, i32, {}), i32), Contains("f64"));
  CHECK_THROWS_WITH(live.run("AssignVariableOp", bare_handle(live.graph, i32, {}), {integer(1)}),
                    Contains("f64"));
}

TEST_CASE("a variable whose shape is open takes that of each assignment") {
  LiveGraph live;
  const Value handle = bare_handle(live.graph, f64, Shape::unknown());
  const Step sizes = live.session.prepare({.fetches = apply("VariableShape", {handle})});
  live.run("AssignVariableOp", handle, {values({1, 2, 3})});
  CHECK(numbers_in(sizes()[0]) == Numbers{3});
  live.run("AssignVariableOp", handle, {values({1, 2}, {2, 1})});
  CHECK(numbers_in(sizes()[0]) == Numbers{2, 1});
  CHECK_THROWS_WITH(live.run("AssignVariableOp", handle, {real(1)}, {{"validate_shape", true}}),
                    Contains("[2,1] and []"));
  CHECK_THROWS_WITH(live.run("AssignAddVariableOp", handle, {values({1, 2})}),
                    Contains("[2,1] and [2]"));
  CHECK(numbers_in(read(live, handle)) == Numbers{1, 2});
}

TEST_CASE("a variable refuses values of another shape or dtype") {
  LiveGraph live;
  const Variable v = live.graph.variable("v", values({1, 2}));
  CHECK_THROWS_WITH(v.assign(live.graph.constant(values({1, 2, 3}))),
                    Contains("variables_test.cc") && Contains("[2] and [3]"));
  CHECK_THROWS_WITH(v.assign_add(live.graph.constant(ints({1, 2}))),
                    Contains("holds f64, not i32"));
  const Value x = live.graph.input("x", f64, {dynamic});
  CHECK_THROWS_WITH(live.session.run({.feeds = {{x, values({1})}}, .effects = {v.assign(x)}}),
                    Contains("[1]") && Contains("[2]"));
  CHECK(live.numbers(v) == Numbers{1, 2});
  CHECK_THROWS_WITH(
      live.graph.variable(
          "w", {2}, [](Graph& graph, DType, const Shape&) { return graph.constant(real(1)); }),
      Contains("\"w\": is f32[2], but its initialiser gave f64[]"));
}

TEST_CASE("ResourceCountUpTo gives each count below its limit once") {
  LiveGraph live;
  const Variable v = live.graph.variable("v", integer(1));
  const Step next = live.session.prepare(
      {.fetches = apply("ResourceCountUpTo", {v.handle()}, {{"limit", 3}, {"T", i32}})});
  CHECK(next()[0].item<int>() == 1);
  CHECK(next()[0].item<int>() == 2);
  CHECK_THROWS_WITH(next(), Contains("OUT_OF_RANGE"));
  CHECK(live.numbers(v) == Numbers{3});
}

TEST_CASE("the gradient of a variable is the sum over its reads") {
  LiveGraph live;
  const Variable v = live.graph.variable("v", values({1, 2}));
  const Value first = gradients(v.read() * v.read() * v.read(), v)[0];
  CHECK(live.numbers(first) == Numbers{3, 12});
  CHECK(live.numbers(gradients(first, v)[0]) == Numbers{6, 12});
}

}  // namespace
}  // namespace weft::testing
