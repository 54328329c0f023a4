// The functions of <weft/ops/array.h>, and the shapes that they infer.

#include <catch2/catch.hpp>

#include "ops/array/moves.h"
#include "weft/ops/array.h"
#include "weft/ops/math.h"
#include "weft/session.h"

namespace weft::testing {
namespace {

TEST_CASE("each array function adds the op that it names") {
  Graph graph;
  const Value x = graph.constant(counting({2, 3}).cast(i32));
  const Value two = size_of(x, 0);
  const std::pair<Value, Tensor> expectations[] = {
      {named("x", identity(x)), counting({2, 3})},
      {shape_of(x), ints({2, 3})},
      {size_of(x, -1), integer(3)},
      {zeros_like(two), integer(0)},
      {ones_like(two), integer(1)},
      {range(two, 7, 2), ints({2, 4, 6})},
      {one_hot(two, 3), ints({0, 0, 1})},
      {reshape(x, {-1}), counting({6})},
      {broadcast_to(two, {1, 2}), ints({2, 2}, {1, 2})},
      {squeeze(expand_dims(expand_dims(x, 0), -1), 0), counting({2, 3, 1})},
      {transpose(x, {1, 0}), ints({1, 4, 2, 5, 3, 6}, {3, 2})},
      {slice(x, {1, 1}, {1, -1}), ints({5, 6}, {1, 2})},
      {pad(shape_of(x), {{1, 2}}), ints({0, 2, 3, 0, 0})},
      {tile(shape_of(x), {2}), ints({2, 3, 2, 3})},
      {concat({shape_of(x), stack({two})}, 0), ints({2, 3, 2})},
      {split(x, 3, 1)[2], ints({3, 6}, {2, 1})},
      {gather(x, two, 1), ints({3, 6})},
      {nonzero(x > 5), ints({1, 2}, {1, 2})},
  };
  Session session(graph);
  for (const auto& [value, expected] : expectations) {
    const Tensor result = session.run({.fetches = {value}})[0];
    INFO(value.name());
    CHECK(result.shape() == expected.shape());
    CHECK(to_ints(result.cast(i64)) == to_ints(expected.cast(i64)));
  }
}

TEST_CASE("sizes that are computed as the graph runs still tell what they can") {
  Graph graph;
  const Value x = graph.input("x", f32, {dynamic, 4, 6});
  const Value batch = size_of(x, 0);
  CHECK(reshape(x, stack({batch, size_of(x, 1) * size_of(x, 2)})).shape() == Shape{dynamic, 24});
  CHECK(broadcast_to(graph.constant(real(1)), shape_of(x)).shape() == x.shape());
  CHECK(concat({x, x}, -1).shape() == Shape{dynamic, 4, 12});
  CHECK(reshape(x, graph.input("sizes", i32, {2})).shape() == Shape{dynamic, dynamic});
}

}  // namespace
}  // namespace weft::testing
