// Ops that read or write at indices that are data, and those that search.

#include <cmath>

#include "ops/array/moves.h"

namespace weft::testing {
namespace {

Tensors gathered(const Tensors& in, const Attrs& attrs) {
  const std::int64_t axis = in.size() > 2 ? axis_in(in[0], to_ints(in[2])[0]) : 0;
  const std::int64_t batch = axis_in(in[1], integer_attr(attrs, "batch_dims"));
  const Dims& layout = in[1].shape().dims();
  const std::int64_t picks = std::ssize(layout) - batch;
  Dims dims = in[0].shape().dims();
  dims.insert(dims.erase(dims.begin() + axis), layout.begin() + batch, layout.end());
  return {moved(in[0], dims, [&](Dims& index) {
    const auto first = index.begin() + axis;
    Dims place(index.begin(), index.begin() + batch);
    place.insert(place.end(), first, first + picks);
    index.insert(index.erase(first, first + picks), std::int64_t(at(in[1], place)));
  })};
}

const OpCases gathering([] {
  const Tensor x = counting({2, 3, 4});
  const Tensor matrix = counting({3, 2});
  return std::vector<OpCase>{
      {.op = "Gather", .reference = gathered, .samples = {{{x, ints({1, 0, 1})}}}},
      {.op = "GatherV2",
       .dtypes = movable,
       .reference = gathered,
       .samples = {{{x, ints({1, 1, 0, 1}, {2, 2}), integer(0)}},
                   {{x, longs({3, 0, 3}), longs({-1}, {})}},
                   {{x, integer(2).cast(i16), integer(1)}},
                   {{x, ints({}), integer(1)}},
                   {{x, ints({3, 3, 0, 2}, {2, 2}), integer(2)}, {{"batch_dims", 1}}},
                   {{x, ints({2, 0, 1, 1}, {2, 2}), integer(1)}, {{"batch_dims", -1}}},
                   {{x, ints({0, 1, 2, 3, 3, 1}, {2, 3}), integer(2)}, {{"batch_dims", 2}}}},
       .rejects = {{{x, ints({2}), integer(0)}, {}, "2 is not in [0, 2)"},
                   {{x, ints({-1}), integer(1)}, {}, "-1 is not in [0, 3)"},
                   {{counting({0, 2}), ints({0}), integer(0)}, {}, "0 is not in [0, 0)"},
                   {{x, ints({0}), integer(3)}, {}, "out of range"},
                   {{x, ints({0, 0, 0}), integer(1)}, {{"batch_dims", 1}}, "the batch axes"}}},
      {.op = "GatherNd",
       .dtypes = movable,
       .samples = {{{matrix, ints({2, 1, 0, 0, 2, 1}, {3, 2})}, {}, {values({6, 1, 6})}},
                   {{matrix, longs({1})}, {}, {values({3, 4})}},
                   {{values({1, 2}), ints({}, {2, 0})}, {}, {values({1, 2, 1, 2}, {2, 2})}},
                   {{matrix, ints({0, 2, 1, 1}, {2, 2})},
                    {{"bad_indices_policy", "IGNORE"}},
                    {values({0, 4})}}},
       .rejects = {{{matrix, ints({0, 2})}, {}, "index 2 is out of range for axis 1"},
                   {{matrix, ints({0, 0, 0})}, {}, "too many"}}},
      {.op = "UnravelIndex",
       .samples = {{{ints({22, 41, 37}), ints({7, 6})}, {}, {ints({3, 6, 6, 4, 5, 1}, {2, 3})}},
                   {{longs({23}, {}), longs({2, 3, 4})}, {}, {ints({1, 2, 3})}}},
       .rejects = {{{ints({42}), ints({7, 6})}, {}, "index 42 is out of range"}}},
  };
});

// Rows 2, 0 and 2 of a matrix of three take the updates.
OpCase scattering(const char* op, const std::vector<double>& expected) {
  const Tensor base = values({10, 20, 30, 40, 50, 60}, {3, 2});
  const Tensor updates = values({1, 70, 15, 4, 45, 6}, {3, 2});
  return {.op = op,
          .dtypes = {f32, f64, f16, i32},
          .samples = {{{base, ints({2, 0, 2}, {3, 1}), updates}, {}, {values(expected, {3, 2})}},
                      {{base, longs({}, {0, 2}), values({})}, {}, {base}}},
          .rejects = {{{base, ints({2, 0, 3}, {3, 1}), updates}, {}, "index 3 is out of range"},
                      {{base, ints({2, 0}, {2, 1}), updates}, {}, "must have the shape [2,2]"}}};
}

const OpCases scatters([] {
  return std::vector<OpCase>{
      scattering("TensorScatterAdd", {25, 24, 30, 40, 96, 136}),
      scattering("TensorScatterSub", {-5, 16, 30, 40, 4, -16}),
      scattering("TensorScatterMin", {10, 4, 30, 40, 1, 6}),
      scattering("TensorScatterMax", {15, 20, 30, 40, 50, 70}),
      {.op = "TensorScatterUpdate",
       .dtypes = movable,
       .samples = {{{counting({2, 2}), ints({1, 0, 0, 1}, {2, 2}), values({8, 9})},
                    {},
                    {values({1, 9, 8, 4}, {2, 2})}},
                   {{counting({2}), ints({5, 1}, {2, 1}), values({8, 9})},
                    {{"bad_indices_policy", "IGNORE"}},
                    {values({1, 9})}}},
       .rejects = {{{counting({2}), ints({-1}, {1, 1}), values({8})}, {}, "out of range"}}},
      {.op = "ScatterNd",
       .dtypes = {f32, f64, f16, i64},
       .samples =
           {{{ints({3, 1, 3}, {3, 1}), values({1, 2, 4}), ints({4})}, {}, {values({0, 2, 0, 5})}},
            {{longs({1}, {1, 1, 1}), counting({1, 1, 2}), longs({2, 2})},
             {},
             {values({0, 0, 1, 2}, {2, 2})}},
            {{ints({1, 1}, {2, 1}), bools({true, true}), ints({2})}, {}, {bools({false, true})}}},
       .rejects = {{{ints({4}, {1, 1}), values({1}), ints({4})}, {}, "index 4 is out of range"}}},
  };
});

const OpCases searching([] {
  const Tensor repeats = values({4, 1, 4, 0, 1, 4});
  const Tensors distinct{values({4, 1, 0}), ints({0, 1, 0, 2, 1, 0})};
  const Tensor columns = values({1, 2, 1, 3, 3, 3}, {2, 3});
  const Tensor sorted = values({0, 3, 9, 9, 10, 1, 2, 3, 4, 5}, {2, 5});
  const Tensor sought = values({2, 4, 9, 0, 2, 6}, {2, 3});
  return std::vector<OpCase>{
      {.op = "Where",
       .dtypes = {boolean, f32, i64},
       .samples = {{{values({0, 2, 0, -1, 0, 1}, {2, 3})}, {}, {ints({0, 1, 1, 0, 1, 2}, {3, 2})}},
                   {{values({0, -0.0})}, {}, {ints({}, {0, 1})}},
                   {{real(1)}, {}, {ints({}, {1, 0})}}}},
      {.op = "Unique",
       .dtypes = real_and_text,
       .samples = {{{repeats}, {}, distinct},
                   {{values({0, NAN, -0.0, NAN})},
                    {},
                    {values({0, NAN, NAN}), ints({0, 1, 0, 2})},
                    {f32}}},
       .rejects = {{{columns}, {}, "must have rank 1"}}},
      {.op = "UniqueV2",
       .samples = {{{repeats, ints({})}, {}, distinct},
                   {{columns, ints({-1})},
                    {{"out_idx", i64}},
                    {values({1, 2, 3, 3}, {2, 2}), ints({0, 1, 0})}}}},
      {.op = "UniqueWithCounts",
       .samples = {{{repeats}, {}, {distinct[0], distinct[1], ints({3, 2, 1})}}}},
      {.op = "UniqueWithCountsV2",
       .samples = {{{columns, longs({0})}, {}, {columns, ints({0, 1}), ints({1, 1})}}}},
      {.op = "ListDiff",
       .dtypes = real_and_text,
       .samples = {{{repeats, values({1, 7, 1})}, {}, {values({4, 4, 0, 4}), ints({0, 2, 3, 5})}},
                   {{values({2}), values({})}, {}, {values({2}), ints({0})}}}},
      {.op = "LowerBound",
       .dtypes = {f32, f16, i64},
       .samples = {{{sorted, sought}, {}, {ints({1, 2, 2, 0, 1, 5}, {2, 3})}},
                   {{counting({1, 0}), counting({1, 2})}, {}, {ints({0, 0}, {1, 2})}}},
       .rejects = {{{sorted, counting({1, 2})}, {}, "as many rows"}}},
      {.op = "UpperBound",
       .dtypes = {f32, f16, i64},
       .samples = {{{sorted, sought}, {{"out_type", i64}}, {ints({1, 2, 4, 0, 2, 5}, {2, 3})}}}},
  };
});

}  // namespace
}  // namespace weft::testing
