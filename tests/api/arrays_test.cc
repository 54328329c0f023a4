#include "api/expectations.h"

namespace weft::api_test {
namespace {

TEST_CASE_METHOD(OnGraph, "a list of sizes mixes literals and Values, and keeps what is known") {
  const Value x = fed(counting({2, 2, 2}), {dynamic, 2, 2});
  CHECK(reshape(x, {size_of(x, 0), 4}).shape() == Shape{dynamic, 4});
  CHECK(reshape(x, {size_of(x, 0), -1}).shape() == Shape{dynamic, 4});
  CHECK(reshape(x, {-1, size_of(x, 0), size_of(x, 1)}).shape() == Shape{2, dynamic, 2});
  CHECK(reshape(x, {size_of(x, 1), -1}).shape() == Shape{2, dynamic});
  CHECK(zeros(g, {size_of(x, 1) + 3, size_of(x, 2) / 2}).shape() == Shape{5, 1});
  CHECK(is(reshape(x, {size_of(x, 0), 4})[1], {4, 5, 6, 7}));
  CHECK(run(reshape(x, {shape_of(x)[Slice{.stop = -1}], 1, of({2}, {}, i64)})).shape() ==
        Shape{2, 2, 1, 2});
  CHECK(is_scalar(reshape(of({3}), {}), 3));
  CHECK(is_scalar(element_count(x), 8));
  CHECK_THROWS_WITH(reshape(x, {of({2}, {}), 4}), Contains("must be an integer"));
}

TEST_CASE_METHOD(OnGraph, "tensors are made from a few numbers") {
  const Value three = fed(of({3}, {}, i32));
  CHECK(is(zeros(g, {three}) + ones(g, {1}), {1, 1, 1}));
  CHECK(is(full(g, {2, 2}, of({1, 2})), {2, 2}, {1, 2, 1, 2}));
  CHECK(is(full_like(of({0, 0}, i8), 7), {7, 7}));
  CHECK(full(g, {}, 1).dtype() == i32);
  CHECK(full(g, {}, 1.5).dtype() == f32);
  CHECK(is_scalar(full(g, {}, 0.1, f64), 0.1));
  CHECK(is(arange(g, three), {0, 1, 2}));
  CHECK(is(arange(g, 5, 0, -2), {5, 3, 1}));
  CHECK(is(arange(g, 0, 0.3, 0.1), {0, 0.1, 0.2}));
  CHECK(is(arange(g, 5, three), {}));
  CHECK(is(arange(g, 0.5, three), {0.5, 1.5, 2.5}));
  CHECK(arange(g, 3, 1).shape() == Shape{0});
  CHECK(arange(g, 0, 1, 0.25).shape() == Shape{4});
  CHECK(arange(g, size_of(counting({4}), 0), f32).shape() == Shape{4});
  CHECK(is(linspace(g, 0, 1, three), {0, 0.5, 1}));
  CHECK(is(linspace(g, 0, 1, 4, {.endpoint = false}), {0, 0.25, 0.5, 0.75}));
  CHECK(linspace(g, 0, 1, 0).shape() == Shape{0});
  CHECK(is(eye(g, 2), {2, 2}, {1, 0, 0, 1}));
  CHECK(is(eye(g, 2, three, 1), {2, 3}, {0, 1, 0, 0, 0, 1}));
  CHECK(is(tri(g, 2, 3), {2, 3}, {1, 0, 0, 1, 1, 0}));
  const Values xy = meshgrid({of({1, 2, 3}), fed(of({4, 5}))});
  CHECK(is(xy[0], {2, 3}, {1, 2, 3, 1, 2, 3}));
  CHECK(is(xy[1], {2, 3}, {4, 4, 4, 5, 5, 5}));
  CHECK(is(meshgrid({of({1, 2}), of({4})}, GridOrder::ij)[0], {2, 1}, {1, 2}));
  CHECK_THROWS_WITH(zeros(g, {-2}), Contains("arrays_test.cc") && Contains("negative"));
  CHECK_THROWS_WITH(arange(g, 0, 3, 0), Contains("must not be zero"));
  CHECK_THROWS_WITH(eye(g, 2.5), Contains("2.5 is not"));
  CHECK_THROWS_WITH(meshgrid({}), Contains("needs a Value"));
}

TEST_CASE_METHOD(OnGraph, "axes merge, split and move") {
  const Value x = fed(counting({2, 3, 4}), {dynamic, 3, 4});
  CHECK(flatten(x, 1).shape() == Shape{dynamic, 12});
  CHECK(run(flatten(x, 0, 1)).shape() == Shape{6, 4});
  CHECK(unflatten(x, -1, {2, -1}).shape() == Shape{dynamic, 3, 2, 2});
  CHECK(run(unflatten(flatten(x), 0, {size_of(x, 0), -1})).shape() == Shape{2, 12});
  CHECK(squeeze(x[{new_axis, ellipsis, Slice{3}}]).shape() == Shape{dynamic, 3});
  CHECK(is(transpose(x)[{3, 1}], {7, 19}));
  CHECK(is(swap_axes(x, 0, 1)[{2, 1}], {20, 21, 22, 23}));
  CHECK(is(move_axis(x, 0, -1)[{1, 2}], {6, 18}));
  CHECK(is(unstack(x, 1).at(2)[0], {8, 9, 10, 11}));
  CHECK(is(split_sizes(x, {1, -1}, 2).at(1)[{0, 0}], {1, 2, 3}));
  CHECK(ensure_shape(x, {2, dynamic, dynamic}).shape() == Shape{2, 3, 4});
  CHECK_THROWS_WITH(run(ensure_shape(x, {5, 3, 4})), Contains("[5,3,4]"));
  CHECK_THROWS_WITH(unflatten(x, 1, {2, -1}), Contains("do not fill axis 1"));
  CHECK_THROWS_WITH(flatten(x, 2, 1), Contains("comes after"));
  CHECK_THROWS_WITH(unstack(x), Contains("must be known"));
  CHECK_THROWS_WITH(swap_axes(fed(x, Shape::unknown()), 0, 1), Contains("ensure_shape"));
  CHECK_THROWS_WITH(broadcast_arrays({of({1, 2}), of({1, 2, 3})}), Contains("cannot broadcast"));
}

TEST_CASE_METHOD(OnGraph, "elements flip, roll and repeat") {
  const Value known = counting({2, 3});
  for (const Value& x : {known, fed(known)}) {
    CHECK(is(flip(x, {0, 1}), {2, 3}, {5, 4, 3, 2, 1, 0}));
    CHECK(is(roll(x, -4, 1), {2, 3}, {1, 2, 0, 4, 5, 3}));
    CHECK(is(rot90(x), {3, 2}, {2, 5, 1, 4, 0, 3}));
    CHECK(is(rot90(x, -1), {3, 2}, {3, 0, 4, 1, 5, 2}));
    CHECK(is(rot90(x, 2), {2, 3}, {5, 4, 3, 2, 1, 0}));
    CHECK(is(repeat(x, 2, -1)[1], {3, 3, 4, 4, 5, 5}));
    CHECK(is(repeat(x, of({2, 0, 1}, i32), 1), {2, 3}, {0, 0, 2, 3, 3, 5}));
    CHECK(is(tril(x + 1), {2, 3}, {1, 0, 0, 4, 5, 0}));
    CHECK(is(triu(x + 1, 1), {2, 3}, {0, 2, 3, 0, 0, 6}));
    CHECK(is(diag(x, 1), {1, 5}));
    CHECK(is(diag(x[{1, Slice{1}}], -1), {3, 3}, {0, 0, 0, 4, 0, 0, 0, 5, 0}));
  }
  CHECK_THROWS_WITH(run(repeat(known, of({1, 1}, i32), 1)), Contains("a count for each slice"));
  CHECK_THROWS_WITH(tril(known[0]), Contains("rank 2 or more"));
}

TEST_CASE_METHOD(OnGraph, "padding has NumPy's modes, at any width") {
  const Value known = of({1, 2, 3});
  for (const Value& x : {known, fed(known)}) {
    CHECK(is(pad(x, {{1, 2}}, 9), {9, 1, 2, 3, 9, 9}));
    CHECK(is(pad(x, {{2, 1}}, PadMode::edge), {1, 1, 1, 2, 3, 3}));
    CHECK(is(pad(x, {{2, 1}}, PadMode::reflect), {3, 2, 1, 2, 3, 2}));
    CHECK(is(pad(x, {{2, 1}}, PadMode::symmetric), {2, 1, 1, 2, 3, 3}));
    CHECK(is(pad(x, {{0, 5}}, PadMode::reflect), {1, 2, 3, 2, 1, 2, 3, 2}));
    CHECK(is(pad(x, {{5, 0}}, PadMode::symmetric), {2, 3, 3, 2, 1, 1, 2, 3}));
    CHECK(is(pad(x, {{4, 1}}, PadMode::wrap), {3, 1, 2, 3, 1, 2, 3, 1}));
  }
  CHECK(pad(known, {{4, 1}}, PadMode::wrap).shape() == Shape{8});
  CHECK_THROWS_WITH(pad(known, {{-1, 0}}, PadMode::edge), Contains("must not be negative"));
  CHECK_THROWS_WITH(pad(of({}), {{1, 0}}, PadMode::wrap), Contains("no elements"));
}

TEST_CASE("movements have gradients") {
  CHECK_GRADIENT(pad(repeat(x[0], 2, 0), {{1, 0}, {2, 4}}, PadMode::reflect), {2, 3});
  CHECK_GRADIENT(tril(roll(rot90(x[0]), 1, 0)) + diag(x[1]), {3, 3}, {3});
  CHECK_GRADIENT(linspace(x[0].graph(), x[0], x[1], 4) * full(x[0].graph(), {4}, x[1]), {}, {});
}

TEST_CASE_METHOD(OnGraph, "random numbers have their distributions' moments") {
  const Value count = fed(of({40000}, {}, i32));
  const auto has_moments = [&](const Value& x, double expected_mean, double expected_variance) {
    double total = 0, squares = 0;
    const Numbers numbers = numbers_in(run(x));
    for (const double number : numbers) {
      total += number;
      squares += number * number;
    }
    const double average = total / 40000, spread = squares / 40000 - average * average;
    UNSCOPED_INFO(average << ", " << spread);
    return numbers.size() == 40000 &&
           std::abs(average - expected_mean) < 0.03 * std::sqrt(spread) &&
           std::abs(spread / expected_variance - 1) < 0.06;
  };
  CHECK(has_moments(random_normal_like(zeros(g, {count})), 0, 1));
  CHECK(has_moments(random_uniform_like(zeros(g, {count}, f64)), 0.5, 1.0 / 12));
  CHECK(has_moments(random_int(g, {count}, -1, 3, i8), 0.5, 1.25));
  CHECK(has_moments(random_bernoulli(g, {count}, 0.2), 0.2, 0.16));
  CHECK(has_moments(random_exponential(g, {count}), 1, 1));
  CHECK(has_moments(random_gumbel(g, {count}), 0.5772, 1.6449));
  CHECK(has_moments(random_laplace(g, {count}, f16), 0, 2));
  CHECK(has_moments(random_gamma(full(g, {count}, 3.0)), 3, 3));
  const Value logits = log(of({0.25, 0, 0.75}));
  CHECK(has_moments(random_categorical(logits, {.count = 40000}), 1.5, 0.75));
  CHECK(has_moments(random_categorical(full(g, {3, count}, expand_dims(logits, 1)), {.axis = 0}),
                    1.5, 0.75));
  CHECK(random_normal(g, {count, 4}).shape() == Shape{dynamic, 4});
  CHECK(random_categorical(zeros(g, {count, 5, 3})).shape() == Shape{dynamic, 5});
  CHECK_THROWS_WITH(random_int(g, {1}, 2, 2), Contains("low must be below high"));
  CHECK_THROWS_WITH(random_int(g, {1}, 0, 257, u8), Contains("do not fit u8"));
  CHECK_THROWS_WITH(random_bernoulli(g, {1}, 1.5), Contains("from 0 to 1"));
}

TEST_CASE_METHOD(OnGraph, "a permutation has each slice once, and differs at each step") {
  const Value order = random_permutation(g, 50), x = fed(counting({2, 20}));
  CHECK(is_same(sort(order), counting({50})));
  CHECK(numbers_in(run(order)) != numbers_in(run(order)));
  const Value shuffled = random_permutation(x, 1);
  CHECK(is_same(sort(shuffled), x));
  CHECK(is(shuffled[1] - shuffled[0], Numbers(20, 20)));
}

}  // namespace
}  // namespace weft::api_test
