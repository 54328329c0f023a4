#include <numbers>

#include "api/expectations.h"

namespace weft::api_test {
namespace {

TEST_CASE_METHOD(OnGraph, "a compound assignment rebinds only its own Value") {
  const Value start = of({1, 2});
  Value x = start;
  ((x += start) *= 3) -= 1;
  x /= 2;
  CHECK(is(x %= 2, {0.5, 1.5}));
  CHECK(is(start, {1, 2}));
  CHECK_THROWS_WITH(x += of({1, 2, 3}), Contains("math_test.cc"));
}

TEST_CASE_METHOD(OnGraph, "integers divide as in Python, and have bit operations") {
  Value x = of({-7, 6}, i32);
  CHECK(is(floor_divide(x, 4), {-2, 1}));
  CHECK(is(mod(x, 4), {1, 2}));
  CHECK(is(((x & 3) | 8) ^ 1, {8, 11}));
  CHECK(is(~x, {6, -7}));
  CHECK(is(left_shift(x, 1) + right_shift(x, 1), {-18, 15}));
  CHECK(is(~(x > 0) ^ ((x < 0) | (x > 5)), {0, 1}));
  CHECK(is(logical_xor(x > 0, x > -9), {1, 0}));
  CHECK(is(((x &= 7) |= 2) ^= 4, {7, 2}));
  CHECK(is(bitcast(of({1}, f32), i32), {0x3f800000}));
}

TEST_CASE_METHOD(OnGraph, "elementwise functions agree with the C library's") {
  const std::pair<Value (*)(const Value&, Location), double (*)(double)> pairs[] = {
      {ceil, std::ceil},       {expm1, std::expm1}, {tan, std::tan},     {asin, std::asin},
      {acos, std::acos},       {atan, std::atan},   {sinh, std::sinh},   {cosh, std::cosh},
      {asinh, std::asinh},     {acosh, std::acosh}, {atanh, std::atanh}, {erfc, std::erfc},
      {lgamma, std::lgamma},   {exp2, std::exp2},   {log2, std::log2},   {log10, std::log10},
      {round, std::nearbyint}, {trunc, std::trunc}};
  const Numbers points{-1.5, 0.3, 0.5, 2.5};
  for (const auto& [ours, theirs] : pairs) {
    Numbers expected;
    for (const double point : points) expected.push_back(theirs(point));
    CHECK(is(ours(of(points), here()), expected));
  }
  CHECK(is(reciprocal(of({4})), {0.25}));
  CHECK(is(erfinv(of({std::erf(0.7)})), {0.7}));
  CHECK(is(digamma(of({1})), {-std::numbers::egamma}));
  CHECK(is(atan2(of({1}), -1), {0.75 * std::numbers::pi}));
  CHECK(is(xlogy(of({0, 2}), of({0, std::numbers::e})), {0, 2}));
  CHECK(is(lerp(2, 4, of({0, 0.25})), {2, 2.5}));
}

TEST_CASE_METHOD(OnGraph, "elementwise functions are right at the extremes") {
  const Value x = of({-inf, -2, 0.5, inf, nan});
  CHECK(is(clip(x, 0, 1), {0, 0, 0.5, 1, nan}));
  CHECK(is(is_nan(x), {0, 0, 0, 0, 1}));
  CHECK(is(is_inf(x), {1, 0, 0, 1, 0}));
  CHECK(is(is_finite(x), {0, 1, 1, 0, 0}));
  CHECK(is(is_finite(of({3}, i32)), {1}));
  CHECK(is(nan_to_num(cast(x, f16), {.nan = 7, .infinity = 9}), {-65504, -2, 0.5, 9, 7}));
  CHECK(is(is_close(x, x * (1 + 1e-6)), {1, 1, 1, 1, 0}));
  CHECK(is(is_close(x, inf), {0, 0, 0, 1, 0}));
  CHECK(is(hypot(of({3e200, 0, inf}), of({4e200, 0, 1})), {5e200, 0, inf}));
  CHECK(is(logaddexp(x, x), {-inf, -2 + std::numbers::ln2, 0.5 + std::numbers::ln2, inf, nan}));
  const Value zero = of({0});
  CHECK(is(gradients(logaddexp(zero, 0), zero)[0], {0.5}));
  CHECK(is(gradients(hypot(zero, 0) + norm(zero) + stddev(zero), zero)[0], {0}));
}

TEST_CASE_METHOD(OnGraph, "a reduction takes one axis or several") {
  const Value known = counting({2, 3, 2});
  for (const Value& x : {known, fed(known, Shape::unknown())}) {
    CHECK(is(sum(x, 1), {2, 2}, {6, 9, 24, 27}));
    CHECK(is(mean(x, {0, 2}), {3.5, 5.5, 7.5}));
    CHECK(is(max(x, {0, 1}, true), {1, 1, 2}, {10, 11}));
    CHECK(is(min(x, {-1, -2}), {0, 6}));
    CHECK(is(prod(x[0], 0), {0, 15}));
    CHECK(is(sum(x, {.keep_dims = true}), {1, 1, 1}, {66}));
    CHECK(is_scalar(sum(x, {}), 66));
    CHECK(is(variance(x[0], 0), {8.0 / 3, 8.0 / 3}));
    CHECK(is(stddev(x[0], 0, true, 1), {1, 2}, {2, 2}));
    CHECK(is_scalar(variance(x, {.ddof = 1}), 13));
    CHECK(is(all(x, {1, 2}), {0, 1}));
    CHECK(is(any(x > 9, {0, 2}), {0, 0, 1}));
    CHECK(is(count_nonzero(x, {1, 2}), {5, 6}));
  }
  CHECK(is_scalar(argmin(of({3, 1, 1})), 1));
  CHECK(is(logsumexp(of({1000, 1000, -inf, -inf, inf, 0}, {3, 2}), 1),
           {1000 + std::numbers::ln2, -inf, inf}));
  CHECK(is_scalar(variance(make_complex(of({1, -1}), of({2, -2}))), 5));
  CHECK_THROWS_WITH(sum(known, 3), Contains("math_test.cc") && Contains("axis 3"));
  CHECK_THROWS_WITH(variance(of({1}, i32)), Contains("variance: it takes floats"));
}

TEST_CASE_METHOD(OnGraph, "quantiles interpolate") {
  const Value x = fed(of({4, 1, 3, 2, 0, nan, 5, 6}, {2, 4}));
  CHECK(is(median(x, 1), {2.5, nan}));
  CHECK(is(quantile(x, 0.25, 0, true), {1, 4}, {1, nan, 3.5, 3}));
  CHECK(is_scalar(median(counting({3, 3})), 4));
  CHECK(is(median(of({-inf, 1, 1, inf}, {2, 2}), 1), {-inf, inf}));
  CHECK_THROWS_WITH(median(of({})), Contains("no elements"));
  CHECK_THROWS_WITH(quantile(x, 1.5), Contains("from 0 to 1"));
}

TEST_CASE_METHOD(OnGraph, "scans and differences run along an axis") {
  const Value x = of({1, 2, 4, 3, 1, 2}, {2, 3});
  CHECK(is(cumsum(x, 0), {2, 3}, {1, 2, 4, 4, 3, 6}));
  CHECK(is(cumprod(x, -1, {.exclusive = true, .reverse = true}), {2, 3}, {8, 4, 1, 2, 2, 1}));
  CHECK(is(exp(logcumsumexp(log(x[0]), 0)), {1, 3, 7}));
  CHECK(is(diff(x, 2), {2, 1}, {1, 3}));
  CHECK(is(diff(x, 1, 0), {1, 3}, {2, -1, -2}));
}

TEST_CASE_METHOD(OnGraph, "segments combine the rows that share an id") {
  const Value x = of({1, 2, 3, 4, 5, 6, 7, 8}, {4, 2}), ids = of({2, 0, 2, -1}, i32);
  CHECK(is(segment_sum(x, ids, 3), {3, 2}, {3, 4, 0, 0, 6, 8}));
  CHECK(is(segment_mean(fed(x), ids, fed(of({3}, {}, i32))), {3, 2}, {3, 4, 0, 0, 3, 4}));
  CHECK(is(segment_prod(x, ids, 3), {3, 2}, {3, 4, 1, 1, 5, 12}));
  CHECK(is(segment_max(x, ids, 3)[2] * 10 + segment_min(x, ids, 3)[2], {51, 62}));
  CHECK(is(bincount(ids, 3), {1, 0, 2}));
  CHECK(is(segment_softmax(log(of({1, 5, 3})) + 900, of({1, 0, 1}, i32), 2), {0.25, 1, 0.75}));
  CHECK(segment_sum(x, ids, size_of(x, 0)).shape() == Shape{4, 2});
  CHECK_THROWS_WITH(run(segment_sum(x, ids, 2)), Contains("the index 2 is not in"));
  CHECK_THROWS_WITH(segment_sum(x, ids, -1), Contains("must not be negative"));
}

TEST_CASE_METHOD(OnGraph, "sorts are stable, and put NaN last") {
  const Value known = of({2, nan, -inf, 2, 0});
  for (const Value& x : {known, fed(known), fed(known, Shape::unknown())}) {
    CHECK(is(sort(x), {-inf, 0, 2, 2, nan}));
    CHECK(is(argsort(x), {2, 4, 0, 3, 1}));
    CHECK(is(argsort(x, -1, {.descending = true}), {1, 0, 3, 4, 2}));
  }
  CHECK(is(sort(of({3, 1, 2, 4}, {2, 2}, u8), 0), {2, 2}, {2, 1, 3, 4}));
  CHECK(is(argsort(of({1, 0, 1, 0}, boolean)), {1, 3, 0, 2}));
  CHECK(is(sort(of({})), {}));
  CHECK(is(top_k(known, 3, {.largest = false}).indices, {2, 4, 0}));
  CHECK(is(top_k(of({5, -128, 127}, i8), 2, {.largest = false}).values, {-128, 5}));
  const auto [values, indices] = top_k(of({1, 9, 7, 3, 4, 5}, {3, 2}), 2, {.axis = 0});
  CHECK(is(values, {2, 2}, {7, 9, 4, 5}));
  CHECK(is(indices, {2, 2}, {1, 0, 2, 2}));
  CHECK_THROWS_WITH(top_k(known, 6), Contains("k is 6"));
  CHECK_THROWS_WITH(sort(known, 1), Contains("has no axis 1"));
}

TEST_CASE_METHOD(OnGraph, "searches find places and distinct elements") {
  const Value sorted = of({1, 2, 2, 5});
  CHECK(is(searchsorted(sorted, of({2, 9}, {2, 1})), {2, 1}, {1, 4}));
  CHECK(is_scalar(searchsorted(sorted, 2, SearchSide::right), 3));
  const auto [values, inverse, counts] = unique(of({7, 3, 7, 5}, {2, 2}, i32));
  CHECK(is(values, {3, 5, 7}));
  CHECK(is(inverse, {2, 2}, {2, 0, 2, 1}));
  CHECK(is(counts, {1, 1, 2}));
}

TEST_CASE("composed functions of numbers have gradients") {
  CHECK_GRADIENT(clip(x[0], -1, x[1]) + hypot(x[0], x[1]) + logaddexp(x[0], x[1]), {2, 3}, {3});
  CHECK_GRADIENT(logsumexp(x[0], 1) + stddev(x[0], 1, false, 1) + median(x[0], 1), {3, 4});
  CHECK_GRADIENT(sort(x[0], 0) + top_k(x[0], 1, {.largest = false}).values, {3, 4});
  CHECK_GRADIENT(segment_softmax(x[0], arange(x[0].graph(), 4) % 2, 2), {4, 2});
  CHECK_GRADIENT(segment_mean(x[0], arange(x[0].graph(), 4) % 3, 4), {4, 2});
}

}  // namespace
}  // namespace weft::api_test
