#include <catch2/catch.hpp>

#include "core/dims.h"
#include "weft/error.h"

namespace weft {
namespace {

using Catch::Contains;

const Shape unknown = Shape::unknown();

TEST_CASE("a shape knows its sizes, some of them, or not even its rank") {
  CHECK(Shape().count() == 1);
  CHECK(Shape{2, 3}.count() == 6);
  CHECK(Shape{2, 3}[-1] == 3);
  CHECK(Shape{2, 0}.is_static());
  CHECK_FALSE(Shape{dynamic, 0}.is_static());
  CHECK(unknown.rank() == -1);
  CHECK(unknown != Shape());
  CHECK(to_string({dynamic, 28}) == "[?,28]");
  CHECK(to_string(unknown) == "[...]");
  CHECK(Shape{dynamic, 3}.compatible_with({2, dynamic}));
  CHECK(unknown.compatible_with({}));
  CHECK_FALSE(Shape{dynamic}.compatible_with({dynamic, dynamic}));
  CHECK_FALSE(Shape{2}.compatible_with({3}));
}

TEST_CASE("a shape refuses impossible sizes and axes") {
  CHECK_THROWS_WITH(Shape({2, -2}), Contains("negative size"));
  CHECK_THROWS_WITH(Shape({1LL << 32, 1LL << 32}), Contains("too many elements"));
  CHECK_THROWS_WITH(Shape({0, 1LL << 40, 1LL << 40}), Contains("too many elements"));
  CHECK_THROWS_WITH(Shape(Dims(max_rank + 1, 1)), Contains("over the limit"));
  CHECK_THROWS_WITH(Shape({2, 3})[2], Contains("axis 2 is out of range for rank 2"));
  CHECK_THROWS_WITH(Shape({2, 3})[-3], Contains("axis -3"));
  CHECK_THROWS_WITH(unknown[0], Contains("rank is not known"));
}

TEST_CASE("arithmetic on sizes keeps them dynamic, and refuses to overflow") {
  CHECK(add_sizes(2, dynamic) == dynamic);
  CHECK(multiply_sizes(0, dynamic) == 0);
  CHECK(product({dynamic, 3, 4}) == dynamic);
  CHECK(product({dynamic, 3, 4}, 1) == 12);
  CHECK_THROWS_WITH(add_sizes(INT64_MAX, 1), Contains("overflows"));
  CHECK_THROWS_WITH(multiply_sizes(1LL << 32, 1LL << 31), Contains("overflows"));
  CHECK(ceil_div(7, 2) == 4);
  CHECK(ceil_div(-7, 2) == -3);
  CHECK(dense_strides({2, 3, 4}) == Dims{12, 4, 1});
  CHECK(subrange({1, 2, 3}, 5).empty());
}

TEST_CASE("partly known shapes merge, generalise and broadcast") {
  CHECK(merge_shapes({dynamic, 3}, {2, dynamic}, "") == Shape{2, 3});
  CHECK(merge_shapes(unknown, {2}, "") == Shape{2});
  CHECK_THROWS_WITH(merge_shapes({2}, {3}, "x and y"),
                    Contains("x and y must have the same shape, got [2] and [3]"));
  CHECK(common_shape({2, 3}, {4, 3}) == Shape{dynamic, 3});
  CHECK(common_shape({2}, {2, 1}) == unknown);
  CHECK(broadcast_shapes({4, 1, 3}, {0, 1}) == Shape{4, 0, 3});
  CHECK(broadcast_shapes({dynamic, dynamic}, {1, 5}) == Shape{dynamic, 5});
  CHECK(broadcast_shapes(unknown, {}) == unknown);
  CHECK_THROWS_WITH(broadcast_shapes({2, 3}, {2}), Contains("[2,3] and [2] do not broadcast"));
}

}  // namespace
}  // namespace weft
