// Slices at offsets that are data, which stay in the step's program.

#include <catch2/catch.hpp>

#include <numeric>

#include "core/tensors.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

using Catch::Contains;

struct Offsets {
  Value entries(const std::vector<Operand>& parts) {
    Values all;
    for (const Operand& part : parts) all.push_back(part.resolve(g, i32));
    return stack(all);
  }

  Tensors feeds(int first, int second) const {
    Tensor counting(f32, {4, 5, 6});
    std::iota(counting.data<float>().begin(), counting.data<float>().end(), 0);
    return {counting, Tensor::scalar(first), Tensor::scalar(second)};
  }

  // As the host does it.
  void compare(const Value& y, std::initializer_list<std::array<int, 2>> offsets) {
    const Step step = Session(g, {.device = "cpu"}).prepare({{x, i, j}, {y}}),
               plain = Session(g, {.optimize = false}).prepare({{x, i, j}, {y}});
    const Profile profile;
    for (const auto& [first, second] : offsets) {
      CAPTURE(first, second);
      CHECK(identical(step(feeds(first, second), {.profile = profile})[0],
                      plain(feeds(first, second))[0]));
    }
    CHECK_THAT(profile.table(), !Contains("on the host"));
  }

  Tensor run(const Value& y, int first, int second) {
    return Session(g).prepare({{x, i, j}, {y}})(feeds(first, second))[0];
  }

  Graph g;
  const Value x = g.input("x", f32, {dynamic, 5, 6}), i = g.input("i", i32, {}),
              j = g.input("j", i32, {});
};

TEST_CASE_METHOD(Offsets, "a block is read at offsets that are data") {
  compare(slice(x, entries({0, i, 0}), {-1, 2, 6}), {{0, 0}, {3, 0}});
  compare(slice(x, entries({i, 1, j}), {2, -1, 3}), {{0, 3}, {2, 0}});
  compare(slice(x, entries({i, 1, j}), {0, 2, 3}), {{4, 3}});
  const Value y = slice(x, entries({0, i, 0}), {-1, 2, 6});
  CHECK_THROWS_WITH(run(y, 4, 0), Contains("a slice of size 2 from 4 does not fit axis 1"));
  CHECK_THROWS_WITH(run(y, -1, 0), Contains("from -1 does not fit"));
}

TEST_CASE_METHOD(Offsets, "single indices that are data read and write, from either end") {
  struct Spelling {
    std::vector<Operand> begin, end, strides;
    Attrs masks;
  };
  const Spelling spellings[] = {
      // x[i, j], x[::-2, i], x[None, ..., i, 1:5:2] and x[j, ..., i]
      {{i, j}, {i + 1, j + 1}, {1, 1}, {{"shrink_axis_mask", 3}}},
      {{0, i}, {0, i + 1}, {-2, 1}, {{"shrink_axis_mask", 2}, {"begin_mask", 1}, {"end_mask", 1}}},
      {{0, 0, i, 1},
       {0, 0, i + 1, 5},
       {1, 1, 1, 2},
       {{"shrink_axis_mask", 4}, {"new_axis_mask", 1}, {"ellipsis_mask", 2}}},
      {{j, 0, i}, {0, 0, 0}, {1, 1, 1}, {{"shrink_axis_mask", 5}, {"ellipsis_mask", 2}}},
  };
  for (const auto& [begin, end, strides, masks] : spellings) {
    Values inputs{x, entries(begin), entries(end), entries(strides)};
    const Value read = apply("StridedSlice", inputs, masks)[0];
    compare(read, {{0, 0}, {3, -1}, {-4, 2}});
    CHECK_THROWS_WITH(run(read, -7, 0), Contains("index -7 is out of range"));
    for (const Value& value : {-read, sum(x)}) {
      inputs.resize(4);
      inputs.push_back(value);
      compare(apply("TensorStridedSliceUpdate", inputs, masks)[0], {{0, 0}, {3, -1}, {-4, 2}});
    }
  }
}

TEST_CASE_METHOD(Offsets, "a range whose ends are data is still cut short at the edge") {
  const Value y = apply("StridedSlice", {x, entries({i}), entries({i + 3}), entries({1})})[0];
  CHECK(run(y, 2, 0).shape() == Shape{2, 5, 6});
}

}  // namespace
}  // namespace weft::test
