#include "ops/state/live_graph.h"

namespace weft::testing {
namespace {

using Catch::Contains;

const Scenario scenario{
    "ResourceGather",       "ResourceGatherNd",        "ResourceScatterUpdate",
    "ResourceScatterAdd",   "ResourceScatterSub",      "ResourceScatterMul",
    "ResourceScatterDiv",   "ResourceScatterMin",      "ResourceScatterMax",
    "ResourceScatterNdAdd", "ResourceScatterNdSub",    "ResourceScatterNdMin",
    "ResourceScatterNdMax", "ResourceScatterNdUpdate", "ResourceStridedSliceAssign"};

Variable three_rows(LiveGraph& live, DType dtype = f64) {
  const auto scope = live.graph.scope("rows");
  return live.graph.variable("v", values({1, 2, 3, 4, 24, 60}, {3, 2}).cast(dtype));
}

TEST_CASE("row updates apply in order, repeated indices included") {
  const auto [name, expected] = GENERATE(table<std::string, Numbers>({
      {"Update", {1, 2, 3, 4, 4, 1}},
      {"Add", {2, 4, 3, 4, 30, 64}},
      {"Sub", {0, 0, 3, 4, 18, 56}},
      {"Mul", {1, 4, 3, 4, 192, 180}},
      {"Div", {1, 1, 3, 4, 3, 20}},
      {"Min", {1, 2, 3, 4, 2, 1}},
      {"Max", {1, 2, 3, 4, 24, 60}},
  }));
  const DType dtype = GENERATE(f32, f16, i64);
  CAPTURE(name, name_of(dtype));
  LiveGraph live;
  const Tensor updates = values({2, 3, 1, 2, 4, 1}, {3, 2}).cast(dtype);
  const Variable v = three_rows(live, dtype);
  live.run("ResourceScatter" + name, v.handle(), {ints({2, 0, 2}), updates});
  CHECK(live.numbers(v) == expected);
  if (name == "Mul" || name == "Div") return;
  const Variable w = three_rows(live, dtype);
  live.run("ResourceScatterNd" + name, w.handle(), {ints({2, 0, 2}, {3, 1}).cast(i64), updates});
  CHECK(live.numbers(w) == expected);
}

TEST_CASE("row updates take a scalar, indices of any shape, or none") {
  LiveGraph live;
  const Variable v = three_rows(live);
  live.run("ResourceScatterMax", v.handle(), {ints({0, 1}, {2, 1}), real(3)});
  live.run("ResourceScatterUpdate", v.handle(), {integer(2), values({7, 8})});
  live.run("ResourceScatterAdd", v.handle(), {ints({}), Tensor(f64, {0, 2})});
  CHECK(live.numbers(v) == Numbers{3, 3, 3, 4, 7, 8});
  live.run("ResourceScatterNdMax", v.handle(), {ints({0, 1, 2, 0}, {2, 2}), values({9, 0})});
  CHECK(live.numbers(v) == Numbers{3, 9, 3, 4, 7, 8});
}

TEST_CASE("a row update leaves an earlier read as it was") {
  LiveGraph live;
  const Variable v = three_rows(live);
  const Tensor fetched = live.get(v);
  const Value before = v.read();
  const auto ordered = live.graph.after({before});
  const Effect update = v.scatter_add(live.graph.constant(ints({1, 0, 2})), before);
  const Tensors seen = live.session.run({.fetches = {before}, .effects = {update}});
  CHECK(numbers_in(fetched) == Numbers{1, 2, 3, 4, 24, 60});
  CHECK(numbers_in(seen[0]) == Numbers{1, 2, 3, 4, 24, 60});
  CHECK(live.numbers(v) == Numbers{4, 6, 4, 6, 48, 120});
}

TEST_CASE("updates of parts of a variable refuse what does not fit") {
  LiveGraph live;
  const Variable v = three_rows(live, i32);
  const Value handle = v.handle();
  for (const int index : {3, -1}) {
    CHECK_THROWS_WITH(live.run("ResourceScatterAdd", handle, {ints({index}), integer(1)}),
                      Contains("INVALID_ARGUMENT") && Contains(std::to_string(index)));
  }
  CHECK_THROWS_WITH(live.run("ResourceScatterAdd", handle, {ints({0}), ints({1, 2})}),
                    Contains("[1,2], got [2]"));
  CHECK_THROWS_WITH(live.run("ResourceScatterAdd", handle, {ints({0}), real(1)}),
                    Contains("holds i32, not f64"));
  CHECK_THROWS_WITH(live.run("ResourceScatterDiv", handle, {ints({0}), integer(0)}),
                    Contains("division by zero"));
  const Tensors outside = {ints({0, 2}, {1, 2}), ints({1})};
  CHECK_THROWS_WITH(live.run("ResourceScatterNdAdd", handle, outside),
                    Contains("index 2 is out of range"));
  live.run("ResourceScatterNdAdd", handle, outside, {{"bad_indices_policy", "IGNORE"}});
  CHECK(live.numbers(v) == Numbers{1, 2, 3, 4, 24, 60});
}

TEST_CASE("ResourceStridedSliceAssign writes a region, to which its value broadcasts") {
  LiveGraph live;
  const Variable v = three_rows(live);
  live.run("ResourceStridedSliceAssign", v.handle(),
           {ints({0, 1}), ints({0, 2}), ints({-2, 1}), values({7, 8})},
           {{"begin_mask", 1}, {"end_mask", 1}, {"shrink_axis_mask", 2}});
  CHECK(live.numbers(v) == Numbers{1, 8, 3, 4, 24, 7});

  const Value row = live.graph.input("row", i32, {1});
  const Step clear = live.session.prepare(
      {.feeds = {row},
       .effects = {
           live.graph.effect("ResourceStridedSliceAssign",
                             live.constants({ints({1}), real(0)}, {v.handle(), row, row + 1}))}});
  clear({ints({0})});
  clear({ints({2})});
  CHECK(live.numbers(v) == Numbers{0, 0, 3, 4, 0, 0});
  CHECK_THROWS_WITH(live.run("ResourceStridedSliceAssign", v.handle(),
                             {ints({0}), ints({1}), ints({1}), values({1, 2, 3})}),
                    Contains("[3]"));
}

TEST_CASE("parts of a variable of strings can be read and replaced") {
  LiveGraph live;
  const Variable v = live.graph.variable("v", strings({"a", "b", "c"}));
  live.run("ResourceScatterUpdate", v.handle(), {ints({2}), strings({"x"})});
  live.run("ResourceScatterNdUpdate", v.handle(), {ints({0}, {1, 1}), strings({"y"})});
  live.run("ResourceStridedSliceAssign", v.handle(), {ints({1}), ints({2}), ints({1}), text("z")});
  CHECK(texts_in(live.get("ResourceGather", v.handle(), {ints({2, 1, 0})},
                          {{"dtype", DType::string}})[0]) == Texts{"x", "z", "y"});
}

TEST_CASE("gathers from a variable have first and second derivatives") {
  struct Gather {
    const char* op;
    Tensor indices;
    Attrs attrs;
    Numbers picked;
    // How often each element is picked.
    Numbers counts;
  };
  const Gather gathers[] = {
      {"ResourceGather", ints({1, 0, 1}, {3, 1}), {}, {3, 4, 1, 2, 3, 4}, {1, 1, 2, 2, 0, 0}},
      {"ResourceGather",
       ints({1, 1, 0, 1, 0, 0}, {3, 2}),
       {{"batch_dims", 1}},
       {2, 2, 3, 4, 24, 24},
       {0, 2, 1, 1, 2, 0}},
      {"ResourceGatherNd", ints({2, 1, 0, 0, 2, 1}, {3, 2}), {}, {60, 1, 60}, {1, 0, 0, 0, 0, 2}},
  };
  LiveGraph live;
  const Variable v = three_rows(live);
  for (Gather gather : gathers) {
    gather.attrs.emplace_back("dtype", f64);
    const Value picked =
        apply(gather.op, live.constants({gather.indices}, {v.handle()}), gather.attrs)[0];
    CHECK(live.numbers(picked) == gather.picked);
    const Value slope = gradients(picked * picked * 0.5, v)[0];
    CHECK(live.numbers(slope / v) == gather.counts);
    CHECK(live.numbers(gradients(slope, v)[0]) == gather.counts);
  }
  CHECK_THROWS_WITH(live.get("ResourceGather", v.handle(), {ints({3})}, {{"dtype", f64}}),
                    Contains("INVALID_ARGUMENT") && Contains("ResourceGather"));
}

}  // namespace
}  // namespace weft::testing
