#include <map>
#include <random>

#include "api/expectations.h"

namespace weft::api_test {
namespace {

// It would assign to a temporary, and so do nothing.
static_assert(!std::is_assignable_v<decltype(Value()[0]), Value>);
static_assert(!std::is_assignable_v<decltype(Variable()[0]), Value>);

TEST_CASE_METHOD(OnGraph, "subscripts take integers, slices and marks") {
  const Value known = counting({2, 3, 4});
  for (const Value& x : {known, fed(known), fed(known, Shape::unknown())}) {
    CHECK(is(x[1][-1], {20, 21, 22, 23}));
    CHECK(is_scalar(x[{1, 0, 2}], 14));
    CHECK(is(x[{Slice{}, 1, Slice{1, 3}}], {2, 2}, {5, 6, 17, 18}));
    CHECK(is(x[{0, Slice{.step = -2}, -1}], {11, 3}));
    CHECK(is(x[{ellipsis, Slice{-1}, 0}], {2, 1}, {8, 20}));
    CHECK(is(x[{0, new_axis, 0, Slice{.stop = 99, .step = 3}, new_axis}], {1, 2, 1}, {0, 3}));
    CHECK(is(x[Slice{2, 1}], {0, 3, 4}, {}));
  }
  const Variable w = g.variable("w", Tensor::of<float>({3, 4}));
  CHECK(is_scalar(w[1], 4));
}

TEST_CASE_METHOD(OnGraph, "a subscript keeps the sizes that it can know") {
  const Value x = g.input("x", f32, {dynamic, 6, 8}), t = g.input("t", i32, {});
  CHECK(x[{t, Slice{1, 4}}].shape() == Shape{3, 8});
  CHECK(x[{Slice{.stop = t}, 0, Slice{.step = 2}}].shape() == Shape{dynamic, 4});
  CHECK(x[{ellipsis, Slice{size_of(x, -1) / 2}}].shape() == Shape{dynamic, 6, 4});
  CHECK(x[{Slice{}, of({0, 1}, i32), of({2, 3}, i32)}].shape() == Shape{dynamic, 2});
}

TEST_CASE_METHOD(OnGraph, "positions may be computed as the graph runs") {
  const Value x = counting({3, 4}), t = fed(of({-2}, {}, i32));
  CHECK(is(x[t], {4, 5, 6, 7}));
  CHECK(is(x[{0, Slice{t}}], {2, 3}));
  CHECK(is(scatter(x, {Slice{}, t}, 0)[1], {4, 5, 0, 7}));
}

TEST_CASE_METHOD(OnGraph, "tensors of indices put their axes where NumPy does") {
  const Value x = counting({2, 3, 4}), rows = of({2, -3}, i32), columns = of({1, 3}, i64);
  CHECK(is(x[{Slice{}, rows, columns}], {2, 2}, {9, 3, 21, 15}));
  CHECK(is(x[{Slice{}, rows[{Slice{}, new_axis}], columns}][0], {2, 2}, {9, 11, 1, 3}));
  // An integer counts as a tensor, and a slice between them sends their axis to the front.
  CHECK(is(x[{1, Slice{}, columns}], {2, 3}, {13, 17, 21, 15, 19, 23}));
  CHECK(is(x[{ellipsis, of({3}, u8)}], {2, 3, 1}, {3, 7, 11, 15, 19, 23}));
}

TEST_CASE_METHOD(OnGraph, "masks pick the elements where they are true") {
  const Value known = counting({2, 3});
  for (const Value& x : {known, fed(known)}) {
    CHECK(is(x[x > 3], {4, 5}));
    CHECK(is(x[{Slice{}, of({1, 0, 1}, boolean)}], {2, 2}, {0, 2, 3, 5}));
    CHECK(is(scatter(x, x < 2, -1), {2, 3}, {-1, -1, 2, 3, 4, 5}));
    CHECK_THROWS_WITH(run(x[of({1}, boolean)]), Contains("a mask must have the sizes"));
  }
}

// One axis of a random subscript: the positions that it takes, and how it says so.
struct Pick {
  enum Kind { integer, slice, tensor } kind;
  Dims positions;
};

// For each element of the result, in order, its position in a row-major input.
Dims sources(const std::vector<Pick>& picks, const Dims& sizes, Dims& shape) {
  const auto count = [&](Pick::Kind kind) { return std::ranges::count(picks, kind, &Pick::kind); };
  std::string pattern;
  for (const Pick& pick : picks) pattern += pick.kind == Pick::slice ? 's' : 'i';
  const bool is_split = pattern.find("is") < pattern.rfind('i');
  // The result's axes: an input's axis, or -1 for the one that all tensors share.
  Dims axes;
  for (int axis = 0; axis < std::ssize(picks); ++axis) {
    if (picks[axis].kind == Pick::slice) axes.push_back(axis);
  }
  if (count(Pick::tensor) > 0) axes.insert(axes.begin() + (is_split ? 0 : pattern.find('i')), -1);
  for (const int64_t axis : axes) shape.push_back(axis < 0 ? 3 : std::ssize(picks[axis].positions));
  Dims found;
  for (int64_t element = 0; element < Shape(shape).count(); ++element) {
    std::map<int64_t, int64_t> at;
    for (int64_t i = std::ssize(axes) - 1, rest = element; i >= 0; rest /= shape[i--])
      at[axes[i]] = rest % shape[i];
    int64_t source = 0;
    for (int axis = 0; axis < std::ssize(picks); ++axis)
      source = source * sizes[axis] +
               picks[axis].positions[at[picks[axis].kind == Pick::tensor ? -1 : axis]];
    found.push_back(source);
  }
  return found;
}

TEST_CASE("random subscripts read and write the elements that plain loops do") {
  std::mt19937 random(20);
  const Dims sizes{3, 4, 2, 5};
  for (int trial = 0; trial < 80; ++trial) {
    CAPTURE(trial);
    OnGraph on;
    std::vector<Pick> picks;
    std::vector<Subscript::Entry> entries;
    for (const int64_t size : sizes) {
      Pick& pick = picks.emplace_back(Pick{Pick::Kind(random() % 3), {}});
      Numbers spelled;
      for (int i = 0; i < 3; ++i) {
        pick.positions.push_back(random() % size);
        spelled.push_back(pick.positions.back() - (random() % 2 ? size : 0));
      }
      if (pick.kind == Pick::integer) entries.emplace_back(static_cast<int>(spelled[0]));
      if (pick.kind == Pick::tensor) entries.emplace_back(on.fed(on.of(spelled, i32)));
      if (pick.kind != Pick::slice) continue;
      const int64_t step = Dims{1, 2, -1, -2}[random() % 4];
      entries.emplace_back(Slice{.start = static_cast<int>(spelled[0]), .step = step});
      pick.positions.resize(1);
      for (int64_t at = pick.positions[0] + step; at >= 0 && at < size; at += step)
        pick.positions.push_back(at);
    }
    Dims shape;
    const Dims picked = sources(picks, sizes, shape);
    const Value x = trial % 2 ? on.counting(sizes) : on.fed(on.counting(sizes));
    const Subscript at(entries);
    CHECK(on.is(x[at], shape, {picked.begin(), picked.end()}));
    Numbers added = numbers_in(on.run(x)), replaced = added;
    for (int i = 0; i < std::ssize(picked); ++i) {
      added[picked[i]] += i;
      replaced[picked[i]] = i;
    }
    CHECK(on.is(scatter_add(x, at, on.counting(shape)), sizes, added));
    CHECK(on.is(scatter(x, at, on.counting(shape)), sizes, replaced));
  }
}

TEST_CASE_METHOD(OnGraph, "scatters broadcast their updates and combine repeats") {
  const Value x = of({5, 5, 5}), at = of({0, 2, 0}, i32), updates = of({1, 9, 7});
  CHECK(is(scatter_max(x, at, updates), {7, 5, 9}));
  CHECK(is(scatter_min(x, at, updates), {1, 5, 5}));
  CHECK(is(scatter_add(x, at, 1), {7, 5, 6}));
  CHECK(is(scatter_min(x, Slice{1}, 2), {5, 2, 2}));
  CHECK(is(scatter(x, ellipsis, 2), {2, 2, 2}));
  CHECK_THROWS_WITH(scatter_add(x, Slice{}, counting({2, 3})), Contains("cannot broadcast"));
  CHECK_THROWS_WITH(scatter(x, at, of({1, 2})), Contains("cannot broadcast"));
}

TEST_CASE_METHOD(OnGraph, "indices along an axis pair up with the other axes") {
  const Value known = counting({2, 3});
  for (const Value& x : {known, fed(known)}) {
    const Value at = fed(of({2, -3}, {2, 1}, i32));
    CHECK(is(take_along_axis(x, at, 1), {2, 1}, {2, 3}));
    CHECK(is(take_along_axis(x, of({1, 0, 1}, {1, 3}, i64), 0), {1, 3}, {3, 1, 5}));
    CHECK(is(take_along_axis(x, fed(of({2, 0}, {1, 2}, i32)), -1), {2, 2}, {2, 0, 5, 3}));
    CHECK(is(put_along_axis(x, at, 9, 1), {2, 3}, {0, 1, 9, 9, 4, 5}));
    CHECK(is(add_along_axis(x, of({0, 0}, {1, 2}, i32), 1, 1), {2, 3}, {2, 1, 2, 5, 4, 5}));
    CHECK(is(take(x, of({-1}, i32), 1), {2, 1}, {2, 5}));
  }
}

TEST_CASE("indexing has gradients") {
  static const auto at = [](const Value& x) {
    return x.graph().constant(Tensor::of<int>({2, -1, 0}));
  };
  CHECK_GRADIENT((x[0][{at(x[0]), Slice{1}, at(x[0])}]), {3, 3, 4});
  CHECK_GRADIENT(scatter(x[0], {Slice{.step = 2}, at(x[0])}, x[1]), {3, 4}, {3});
  CHECK_GRADIENT(scatter_add(x[0], {1, Slice{1}}, x[1]), {3, 4}, {});
  CHECK_GRADIENT(take_along_axis(x[0], at(x[0])[{Slice{}, new_axis}], 0), {3, 4});
}

TEST_CASE_METHOD(OnGraph, "a bad subscript is an error at the caller's line") {
  const Value x = counting({2, 3});
  const std::string next_line = "indexing_test.cc:" + std::to_string(__LINE__ + 1);
  CHECK_THROWS_WITH(x[2], Contains(next_line) && Contains("index 2"));
  CHECK_THROWS_WITH((x[{0, 0, 0}]), Contains("cannot index 3 axes of the shape [2,3]"));
  CHECK_THROWS_WITH((x[{ellipsis, ellipsis}]), Contains("only one ellipsis"));
  CHECK_THROWS_WITH(x[Slice{.step = 0}], Contains("must not be zero"));
  CHECK_THROWS_WITH(x[of({0.5})], Contains("must hold integers"));
  CHECK_THROWS_WITH(x[Slice{of({0, 1}, i32)}], Contains("must be one integer"));
  CHECK_THROWS_WITH(x[Value()], Contains("empty Value"));
  CHECK_THROWS_WITH(Value()[0], Contains("needs a Value"));
  CHECK_THROWS_WITH(run(x[of({-3}, i32)]), Contains("the index -3 is not in"));
  CHECK_THROWS_WITH(run(x[fed(of({2}, {}, i32))]), Contains("out of range"));
  CHECK_THROWS_WITH(take_along_axis(x, of({0}, i32), 0), Contains("must have the rank of [2,3]"));
}

}  // namespace
}  // namespace weft::api_test
