// Ops that put axes, elements or blocks in another order.

#include "ops/array/moves.h"

namespace weft::testing {
namespace {

Tensors transposed(const Tensors& in, const Attrs&) {
  const Dims order = to_ints(in[1]);
  Dims dims;
  for (const std::int64_t axis : order) dims.push_back(in[0].shape()[axis]);
  return {moved(in[0], dims, [&](Dims& index) {
    const Dims given = index;
    for (std::size_t i = 0; i < order.size(); ++i) index[axis_in(in[0], order[i])] = given[i];
  })};
}

Tensors reversed(const Tensors& in, const Attrs&) {
  return {moved(in[0], in[0].shape(), [&](Dims& index) {
    for (const std::int64_t axis : to_ints(in[1])) {
      std::int64_t& position = index[axis_in(in[0], axis)];
      position = in[0].shape()[axis] - 1 - position;
    }
  })};
}

Tensors reversed_sequences(const Tensors& in, const Attrs& attrs) {
  return {moved(in[0], in[0].shape(), [&](Dims& index) {
    const std::int64_t length = to_ints(in[1])[index[integer_attr(attrs, "batch_dim")]];
    std::int64_t& time = index[integer_attr(attrs, "seq_dim")];
    if (time < length) time = length - 1 - time;
  })};
}

const OpCases reordering([] {
  const Tensor x = counting({2, 3, 4});
  std::vector<OpCase> rows{
      {.op = "ReverseV2",
       .dtypes = movable,
       .reference = reversed,
       .samples = {{{x, ints({-1, 0})}}, {{x, longs({})}}, {{counting({0, 2}), ints({0, 1})}}},
       .rejects = {{{x, ints({2, -1})}, {}, "axis 2 twice"}}},
      {.op = "Reverse",
       .samples = {{{counting({2, 2}), bools({false, true})}, {}, {values({2, 1, 4, 3}, {2, 2})}}},
       .rejects = {{{x, bools({true})}, {}, "each of 3 axes"}}},
      {.op = "ReverseSequence",
       .dtypes = movable,
       .reference = reversed_sequences,
       .samples = {{{x, longs({4, 0})}, {{"seq_dim", 2}}},
                   {{x, ints({3, 1, 2, 0})}, {{"seq_dim", 1}, {"batch_dim", 2}}}},
       .rejects = {{{x, longs({4, 0})}, {{"seq_dim", 1}}, "length 4 is not between"},
                   {{x, longs({1})}, {{"seq_dim", 1}}, "each of 2 sequences"}}},
      {.op = "Roll",
       .dtypes = movable,
       .samples = {{{counting({5}), integer(-7), integer(0)}, {}, {values({3, 4, 5, 1, 2})}},
                   {{counting({2, 3}), longs({1, 4, 1}), ints({-1, 1, 0})},
                    {},
                    {values({5, 6, 4, 2, 3, 1}, {2, 3})}},
                   {{counting({0}), integer(1), integer(0)}, {}, {counting({0})}}},
       .rejects = {{{x, ints({1}), ints({3})}, {}, "out of range"}}},
  };
  add_alike(rows, {"Transpose", "ConjugateTranspose"},
            {.dtypes = movable,
             .reference = transposed,
             .samples = {{{x, ints({1, 2, 0})}},
                         {{x, longs({-1, 1, 0})}},
                         {{counting({17, 9}), ints({1, 0})}},
                         {{counting({0, 3}), ints({1, 0})}},
                         {{real(2), ints({})}}},
             .rejects = {{{x, ints({0, 0, 1})}, {}, "twice"},
                         {{x, ints({1, 0})}, {}, "each of 3 axes"}}});
  // The conjugates have rows of their own.
  rows.back().dtypes = real_and_text;
  return rows;
});

const OpCases moving_blocks([] {
  const Attrs two{{"block_size", 2}};
  const Attrs channels_first{{"block_size", 2}, {"data_format", "NCHW"}};
  const Tensor image = counting({1, 2, 4, 1});
  const Tensor margins = ints({0, 0, 2, 0}, {2, 2});
  const Tensor batched = values({0, 1, 3, 0, 2, 4, 0, 5, 7, 0, 6, 8}, {4, 1, 3, 1});
  // Two rows of two pairs, in blocks of three after one pair of padding.
  const Tensor pairs = counting({2, 2, 2});
  const Tensor batched_pairs = values({0, 0, 0, 0, 1, 2, 5, 6, 3, 4, 7, 8}, {6, 1, 2});
  const Tensor wide = counting({1, 2, 4, 2});
  const Tensor deep = values({1, 2, 3, 4, 9, 10, 11, 12, 5, 6, 7, 8, 13, 14, 15, 16}, {1, 1, 2, 8});
  const Tensor planes = counting({1, 2, 2, 2});
  const Tensor deep_planes = values({1, 5, 2, 6, 3, 7, 4, 8}, {1, 8, 1, 1});
  return std::vector<OpCase>{
      {.op = "SpaceToBatch", .samples = {{{image, margins}, two, {batched}}}},
      {.op = "BatchToSpace", .samples = {{{batched, margins}, two, {image}}}},
      {.op = "SpaceToBatchND",
       .dtypes = movable,
       .samples = {{{image, ints({2, 2}), margins}, {}, {batched}},
                   {{pairs, longs({3}), longs({1, 0}, {1, 2})}, {}, {batched_pairs}}},
       .rejects = {{{image, ints({3, 2}), margins}, {}, "not a multiple"},
                   {{image, ints({0, 2}), margins}, {}, "must be positive"}}},
      {.op = "BatchToSpaceND",
       .dtypes = movable,
       .samples = {{{batched, ints({2, 2}), margins}, {}, {image}},
                   {{batched_pairs, longs({3}), longs({1, 0}, {1, 2})}, {}, {pairs}}},
       .rejects = {{{batched, ints({3, 1}), margins}, {}, "not a multiple"},
                   {{batched, ints({2, 2}), ints({3, 0, 0, 0}, {2, 2})}, {}, "cannot take 3"}}},
      {.op = "SpaceToDepth",
       .dtypes = movable,
       .samples = {{{wide}, two, {deep}}, {{planes}, channels_first, {deep_planes}}},
       .rejects = {{{deep}, two, "not a multiple"}, {{wide}, {{"block_size", 1}}, "at least 2"}}},
      {.op = "DepthToSpace",
       .dtypes = movable,
       .samples = {{{deep}, two, {wide}}, {{deep_planes}, channels_first, {planes}}},
       .rejects = {{{wide}, two, "not a multiple"}}},
  };
});

}  // namespace
}  // namespace weft::testing
