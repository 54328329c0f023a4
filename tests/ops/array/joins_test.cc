// Ops that join, split and deal out tensors.

#include "ops/array/moves.h"

namespace weft::testing {
namespace {

const OpCases joining([] {
  const Tensor a = counting({2, 2});
  const Tensor b = values({5, 6}, {2, 1});
  const Tensor both = values({1, 2, 5, 3, 4, 6}, {2, 3});
  const Tensor none = counting({2, 0});
  return std::vector<OpCase>{
      {.op = "Pack",
       .dtypes = movable,
       .samples = {{{values({1, 2}), values({3, 4})}, {}, {a}},
                   {{values({1, 3}), values({2, 4})}, {{"axis", -1}}, {a}},
                   {{real(1)}, {}, {values({1})}}},
       .rejects = {{{a, b}, {}, "same shape"}, {{a, a}, {{"axis", 3}}, "out of range"}}},
      {.op = "Unpack",
       .dtypes = movable,
       .samples = {{{a}, {{"num", 2}}, {values({1, 2}), values({3, 4})}},
                   {{both},
                    {{"num", 3}, {"axis", -1}},
                    {values({1, 3}), values({2, 4}), values({5, 6})}}},
       .rejects = {{{a}, {{"num", 3}}, "cannot unpack"}}},
      {.op = "Concat", .samples = {{{integer(1), a, b}, {}, {both}}}},
      {.op = "ConcatV2",
       .dtypes = movable,
       .samples = {{{a, none, b, integer(-1)}, {}, {both}},
                   {{a, values({5, 6}, {1, 2}), longs({0}, {})}, {}, {counting({3, 2})}},
                   {{none, none, integer(0)}, {}, {counting({4, 0})}}},
       .rejects = {{{a, b, integer(0)}, {}, "equal except on axis 0"},
                   {{a, values({1}), integer(0)}, {}, "same rank"},
                   {{a, b, integer(2)}, {}, "out of range"}}},
      {.op = "Split",
       .dtypes = movable,
       .samples = {{{integer(-1), a},
                    {{"num_split", 2}},
                    {values({1, 3}, {2, 1}), values({2, 4}, {2, 1})}},
                   {{integer(0), a}, {{"num_split", 1}}, {a}}},
       .rejects = {{{integer(1), both}, {{"num_split", 2}}, "equal parts"}}},
      {.op = "SplitV",
       .dtypes = movable,
       .samples = {{{both, ints({-1, 0, 1}), integer(1)}, {{"num_split", 3}}, {a, none, b}}},
       .rejects = {{{both, longs({1, 1}), integer(1)}, {{"num_split", 2}}, "cannot split"},
                   {{both, longs({-1, -1}), integer(1)},
                    {{"num_split", 2}},
                    "one size may be -1"}}},
  };
});

const OpCases dealing([] {
  std::vector<OpCase> rows{
      {.op = "DynamicPartition",
       .dtypes = movable,
       .samples = {{{counting({3, 2}), ints({2, 0, 2})},
                    {{"num_partitions", 3}},
                    {values({3, 4}, {1, 2}), counting({0, 2}), values({1, 2, 5, 6}, {2, 2})}},
                   {{counting({2, 2}), ints({1, 0, 0, 1}, {2, 2})},
                    {{"num_partitions", 2}},
                    {values({2, 3}), values({1, 4})}},
                   {{counting({2}), integer(0)}, {{"num_partitions", 1}}, {counting({1, 2})}}},
       .rejects = {{{counting({1}), ints({2})},
                    {{"num_partitions", 2}},
                    "partition 2 is out of range"},
                   {{counting({3}), ints({0})}, {{"num_partitions", 2}}, "must start with"}}},
  };
  add_alike(rows, {"DynamicStitch", "ParallelDynamicStitch"},
            {.dtypes = movable,
             .samples = {{{ints({2, 0}), integer(1), values({5, 6, 1, 2}, {2, 2}), values({3, 4})},
                          {},
                          {counting({3, 2})}},
                         // The later of two rows with one index wins.
                         {.inputs = {ints({0, 1}), ints({1}), values({1, 9}), values({2})},
                          .expected = {values({1, 2})},
                          .differentiate = false}},
             .rejects = {{{ints({-1}), values({1})}, {}, "must not be negative"}}});
  return rows;
});

}  // namespace
}  // namespace weft::testing
