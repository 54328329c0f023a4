// Ops that measure, reshape, repeat and fill.

#include <cmath>

#include "ops/array/moves.h"

namespace weft::testing {
namespace {

Tensors tiled(const Tensors& in, const Attrs&) {
  Dims dims = to_ints(in[1]);
  for (std::size_t axis = 0; axis < dims.size(); ++axis) dims[axis] *= in[0].shape()[axis];
  return {moved(in[0], dims, [&](Dims& index) {
    for (std::size_t axis = 0; axis < dims.size(); ++axis) index[axis] %= in[0].shape()[axis];
  })};
}

const OpCases measuring([] {
  return std::vector<OpCase>{
      {.op = "Shape",
       .dtypes = {f32, DType::string},
       .samples = {{{counting({2, 0, 3})}, {}, {ints({2, 0, 3})}},
                   {{real(1)}, {{"out_type", i64}}, {longs({})}}}},
      {.op = "ShapeN",
       .samples = {{{counting({2, 3}), counting({4})}, {}, {ints({2, 3}), ints({4})}}}},
      {.op = "Size",
       .samples = {{{counting({2, 3})}, {}, {integer(6)}}, {{real(7)}, {}, {integer(1)}}}},
      {.op = "Rank",
       .samples = {{{counting({2, 0})}, {}, {integer(2)}}, {{text("a")}, {}, {integer(0)}}}},
      {.op = "BroadcastArgs",
       .samples = {{{ints({2, 1, 3}), ints({0, 1})}, {}, {ints({2, 0, 3})}},
                   {{longs({}), longs({4})}, {}, {ints({4})}}},
       .rejects = {{{ints({2}), ints({3})}, {}, "broadcast"}}},
      {.op = "BroadcastGradientArgs",
       .samples = {{{ints({2, 1, 3}), ints({5, 3})}, {}, {ints({1}), ints({0})}},
                   {{ints({1, 3}), ints({1, 3})}, {}, {ints({}), ints({})}},
                   {{ints({}), ints({1, 4})}, {}, {ints({0, 1}), ints({0})}}},
       .rejects = {{{ints({2}), ints({3})}, {}, "broadcast"}}},
      {.op = "ConcatOffset",
       .samples = {{{integer(-1), ints({2, 3}), ints({2, 0}), ints({2, 4})},
                    {},
                    {ints({0, 0}), ints({0, 3}), ints({0, 3})}}},
       .rejects = {{{integer(0), ints({2, 3}), ints({2, 4})}, {}, "equal except on axis 0"}}},
      {.op = "InvertPermutation",
       .samples = {{{ints({3, 4, 0, 2, 1})}, {}, {ints({2, 4, 3, 0, 1})}},
                   {{longs({})}, {}, {ints({})}}},
       .rejects = {{{ints({0, 0})}, {}, "twice"}, {{ints({0, 2})}, {}, "out of range"}}},
  };
});

const OpCases reshaping([] {
  const Tensor six = counting({2, 3});
  std::vector<OpCase> rows{
      {.op = "Reshape",
       .dtypes = movable,
       .samples = {{{six, ints({3, -1, 1})}, {}, {counting({3, 2, 1})}},
                   {{counting({1, 1}), longs({})}, {}, {real(1)}},
                   {{counting({0, 4, 5}), ints({0, -1})}, {}, {counting({0, 20})}},
                   {{counting({0, 4}), ints({-1, 2})}, {}, {counting({0, 2})}}},
       .rejects = {{{six, ints({4, -1})}, {}, "cannot reshape"},
                   {{six, ints({-1, -1})}, {}, "only one size"},
                   {{six, ints({-2, -3})}, {}, "-2"}}},
      {.op = "ExpandDims",
       .dtypes = movable,
       .samples = {{{six, integer(-1)}, {}, {counting({2, 3, 1})}},
                   {{real(1), longs({0})}, {}, {counting({1})}}},
       .rejects = {{{six, integer(3)}, {}, "out of range"}}},
      {.op = "Squeeze",
       .samples = {{{counting({1, 2, 1, 3})}, {}, {six}},
                   {{counting({1, 2, 1})}, {{"squeeze_dims", Dims{-1}}}, {counting({1, 2})}}},
       .rejects = {{{six}, {{"squeeze_dims", Dims{0}}}, "cannot squeeze"}}},
      {.op = "BroadcastTo",
       .dtypes = movable,
       .samples = {{{counting({2, 1}), ints({2, 2, 2})},
                    {},
                    {values({1, 1, 2, 2, 1, 1, 2, 2}, {2, 2, 2})}},
                   {{real(1), longs({0, 3})}, {}, {counting({0, 3})}}},
       .rejects = {{{six, ints({3})}, {}, "cannot broadcast"},
                   {{six, ints({2, 1})}, {}, "cannot broadcast"}}},
      {.op = "Tile",
       .dtypes = movable,
       .reference = tiled,
       .samples = {{{counting({2, 1, 3}), ints({2, 3, 2})}},
                   {{six, longs({1, 0})}},
                   {{real(3), ints({})}}},
       .rejects = {{{six, ints({2})}, {}, "each of 2 axes"},
                   {{six, ints({1, -1})}, {}, "negative"}}},
      {.op = "EnsureShape",
       .dtypes = movable,
       .reference = unchanged,
       .samples = {{{six}, {{"shape", Shape{dynamic, 3}}}}, {{six}, {{"shape", Shape::unknown()}}}},
       .rejects = {{{six}, {{"shape", Shape{3, dynamic}}}, "expected the shape [3,?]"}}},
  };
  add_alike(rows, {"CheckNumerics", "CheckNumericsV2"},
            {.reference = unchanged,
             .samples = {{{uniform({3, 7})}, {{"message", "loss"}}}},
             .rejects = {{{values({1, NAN})}, {{"message", "loss"}}, "\"loss\""},
                         {{values({-INFINITY}).cast(f16)}, {{"message", ""}}, "not finite"}}});
  return rows;
});

const OpCases filling([] {
  return std::vector<OpCase>{
      {.op = "ZerosLike",
       .dtypes = movable,
       .samples = {{{values({1, 2})}, {}, {values({0, 0})}}, {{bools({true})}, {}, {values({0})}}}},
      {.op = "OnesLike",
       .dtypes = {f32, bf16, i64, boolean},
       .samples = {{{values({0, 2})}, {}, {values({1, 1})}}}},
      {.op = "Fill",
       .dtypes = movable,
       .samples = {{{ints({2, 1}), real(7)}, {}, {values({7, 7}, {2, 1})}},
                   {{longs({}), real(7)}, {}, {real(7)}},
                   {{ints({3, 0}), real(7)}, {}, {counting({3, 0})}}},
       .rejects = {{{ints({-2}), real(1)}, {}, "negative"},
                   {{ints({2}), values({1, 2})}, {}, "must have rank 0"}}},
      {.op = "OneHot",
       .dtypes = movable,
       .samples = {{{ints({2, -1, 3}), integer(3), real(5), real(1)},
                    {},
                    {values({1, 1, 5, 1, 1, 1, 1, 1, 1}, {3, 3})}},
                   {{ints({1, 0}).cast(u8), integer(3), real(5), real(0)},
                    {{"axis", 0}},
                    {values({0, 5, 5, 0, 0, 0}, {3, 2})}},
                   {{longs({1L << 32}, {}), integer(2), real(5), real(1)}, {}, {values({1, 1})}}},
       .rejects = {{{ints({0}), integer(-1), real(1), real(0)}, {}, "must not be negative"}}},
  };
});

}  // namespace
}  // namespace weft::testing
