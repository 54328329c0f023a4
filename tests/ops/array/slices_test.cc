// Ops that read or write a region, and those that pad.

#include <limits>

#include "ops/array/moves.h"

namespace weft::testing {
namespace {

const OpCases slicing([] {
  const Tensor x = counting({3, 4});
  const Tensor row = counting({5});
  constexpr std::int64_t far = std::numeric_limits<std::int64_t>::max();
  return std::vector<OpCase>{
      {.op = "Slice",
       .dtypes = movable,
       .samples = {{{x, ints({1, 1}), ints({-1, 2})}, {}, {values({6, 7, 10, 11}, {2, 2})}},
                   {{x, longs({3, 0}), longs({0, -1})}, {}, {counting({0, 4})}},
                   {{real(4), ints({}), ints({})}, {}, {real(4)}}},
       .rejects = {{{x, ints({2, 0}), ints({2, 1})}, {}, "does not fit"},
                   {{x, ints({-1, 0}), ints({1, 1})}, {}, "does not fit"},
                   {{x, longs({1, 0}), longs({far, 1})}, {}, "does not fit"},
                   {{x, ints({0}), ints({1})}, {}, "each of 2 axes"}}},
      {.op = "StridedSlice",
       .dtypes = movable,
       .samples =
           {// x[0:9:2, -1:0:-2]
            {{x, ints({0, -1}), ints({9, 0}), ints({2, -2})}, {}, {values({4, 2, 12, 10}, {2, 2})}},
            // x[-1]
            {{x, ints({-1}), ints({0}), ints({1})},
             {{"shrink_axis_mask", 1}},
             {values({9, 10, 11, 12})}},
            // x[None, ..., 2]
            {{x, ints({0, 0, 2}), ints({0, 0, 3}), ints({1, 1, 1})},
             {{"new_axis_mask", 1}, {"ellipsis_mask", 2}, {"shrink_axis_mask", 4}},
             {values({3, 7, 11}, {1, 3})}},
            // row[::-1]
            {{row, ints({0}), ints({0}), ints({-1})},
             {{"begin_mask", 1}, {"end_mask", 1}},
             {values({5, 4, 3, 2, 1})}},
            {{row, ints({3}), ints({1}), ints({1})}, {}, {values({})}},
            {{row, longs({-far}), longs({far}), longs({far})}, {}, {values({1})}}},
       .rejects = {{{row, ints({5}), ints({6}), ints({1})},
                    {{"shrink_axis_mask", 1}},
                    "index 5 is out of range"},
                   {{row, ints({0}), ints({5}), ints({0})}, {}, "must not be zero"},
                   {{row, ints({0, 0}), ints({1, 1}), ints({1, 1})}, {}, "cannot slice 2 axes"},
                   {{x, ints({0, 0}), ints({1, 1}), ints({1, 1})},
                    {{"ellipsis_mask", 3}},
                    "one ellipsis"}}},
      {.op = "StridedSliceGrad",
       .samples = {{{ints({2, 3}), ints({1, 2}), ints({2, 0}), ints({1, -1}), values({7, 8})},
                    {{"shrink_axis_mask", 1}},
                    {values({0, 0, 0, 0, 8, 7}, {2, 3})}}},
       .rejects = {{{ints({4}), ints({0}), ints({2}), ints({1}), row}, {}, "same shape"}}},
      {.op = "TensorStridedSliceUpdate",
       .dtypes = movable,
       .samples = {{{row, ints({4}), ints({0}), ints({-2}), values({8, 9})},
                    {},
                    {values({1, 2, 9, 4, 8})}},
                   {{counting({2, 2}), ints({0, 1}), ints({2, 2}), ints({1, 1}), real(9)},
                    {},
                    {values({1, 9, 3, 9}, {2, 2})}}},
       .rejects = {{{row, ints({0}), ints({2}), ints({1}), row}, {}, "cannot broadcast"}}},
  };
});

const OpCases padding([] {
  const Tensor x = counting({2, 3});
  const Tensor margins = ints({1, 0, 2, 1}, {2, 2});
  const Attrs reflect{{"mode", "REFLECT"}};
  const Attrs symmetric{{"mode", "SYMMETRIC"}};
  return std::vector<OpCase>{
      {.op = "Pad",
       .dtypes = movable,
       .samples = {{{x, margins},
                    {},
                    {values({0, 0, 0, 0, 0, 0, 0, 0, 1, 2, 3, 0, 0, 0, 4, 5, 6, 0}, {3, 6})}},
                   {{values({}), longs({1, 1}, {1, 2})}, {}, {values({0, 0})}},
                   {{real(3), ints({}, {0, 2})}, {}, {real(3)}}},
       .rejects = {{{x, ints({0, 0, -1, 0}, {2, 2})}, {}, "must not be negative"},
                   {{x, ints({1, 1}, {1, 2})}, {}, "must have the shape [2,2]"}}},
      {.op = "PadV2",
       .dtypes = movable,
       .samples = {{{counting({2}), ints({2, 1}, {1, 2}), real(9)}, {}, {values({9, 9, 1, 2, 9})}}},
       .rejects = {{{x, margins, values({1, 2})}, {}, "must have rank 0"}}},
      {.op = "MirrorPad",
       .samples = {{{x, margins},
                    reflect,
                    {values({6, 5, 4, 5, 6, 5, 3, 2, 1, 2, 3, 2, 6, 5, 4, 5, 6, 5}, {3, 6})}},
                   {{x, margins},
                    symmetric,
                    {values({2, 1, 1, 2, 3, 3, 2, 1, 1, 2, 3, 3, 5, 4, 4, 5, 6, 6}, {3, 6})}},
                   {{counting({2}), longs({2, 2}, {1, 2})},
                    symmetric,
                    {values({2, 1, 1, 2, 2, 1})},
                    movable}},
       .rejects = {{{counting({2}), ints({2, 0}, {1, 2})}, reflect, "cannot mirror 2"},
                   {{counting({2}), ints({0, 3}, {1, 2})}, symmetric, "cannot mirror 3"}}},
      {.op = "MirrorPadGrad",
       .dtypes = {f32, f64, f16, i32},
       .samples = {{{counting({6}), ints({2, 1}, {1, 2})}, reflect, {values({3, 12, 6})}},
                   {{counting({3, 3}), ints({0, 1, 0, 1}, {2, 2})},
                    symmetric,
                    {values({1, 5, 11, 28}, {2, 2})}}},
       .rejects = {{{counting({2}), ints({2, 1}, {1, 2})}, reflect, "cannot take 3"}}},
  };
});

}  // namespace
}  // namespace weft::testing
