// Ops that move the entries of sparse and ragged tensors, and those on sets.

#include "ops/array/moves.h"

namespace weft::testing {
namespace {

const OpCases sparse([] {
  // The matrix [[0, 6, 0], [0, 0, 0], [7, 0, 8]].
  const Tensor indices = longs({0, 1, 2, 0, 2, 2}, {3, 2});
  const Tensor entries = values({6, 7, 8});
  const Tensor sizes = longs({3, 3});
  const Tensor unordered = longs({2, 2, 0, 1, 2, 0}, {3, 2});
  const Tensor corner = longs({0, 0}, {1, 2});
  return std::vector<OpCase>{
      {.op = "SparseReorder",
       .dtypes = movable,
       .samples = {{{unordered, values({8, 6, 7}), sizes}, {}, {indices, entries}}},
       .rejects = {{{indices, values({1}), sizes}, {}, "a row for each value"}}},
      {.op = "SparseReshape",
       .samples = {{{indices, sizes, longs({-1})}, {}, {longs({1, 6, 8}, {3, 1}), longs({9})}},
                   {{longs({7}, {1, 1}), longs({12}), longs({2, -1, 2})},
                    {},
                    {longs({1, 0, 1}, {1, 3}), longs({2, 3, 2})}}},
       .rejects = {{{indices, sizes, longs({2, -1})}, {}, "cannot reshape"},
                   {{indices, sizes, longs({0, -1})}, {}, "beside a zero"}}},
      {.op = "SparseSlice",
       .dtypes = movable,
       .samples = {{{indices, entries, sizes, longs({0, 1}), longs({3, 5})},
                    {},
                    {longs({0, 0, 2, 1}, {2, 2}), values({6, 8}), longs({3, 2})}},
                   {{indices, entries, sizes, longs({4, 0}), longs({1, 1})},
                    {},
                    {longs({}, {0, 2}), values({}), longs({0, 1})}}},
       .rejects = {{{indices, entries, sizes, longs({-1, 0}), sizes}, {}, "must not be negative"}}},
      {.op = "SparseConcat",
       .dtypes = movable,
       .samples = {{{indices, corner, entries, values({9}), sizes, longs({3, 1})},
                    {{"concat_dim", -1}},
                    {longs({0, 1, 0, 3, 2, 0, 2, 2}, {4, 2}), values({6, 9, 7, 8}),
                     longs({3, 4})}}},
       .rejects = {{{indices, corner, entries, values({9}), sizes, longs({3, 1})},
                    {{"concat_dim", 0}},
                    "equal except on axis 0"}}},
      {.op = "SparseFillEmptyRows",
       .dtypes = movable,
       .samples = {{{unordered, values({8, 6, 7}), longs({4, 3}), real(1)},
                    {},
                    {longs({0, 1, 1, 0, 2, 2, 2, 0, 3, 0}, {5, 2}), values({6, 1, 8, 7, 1}),
                     bools({false, true, false, true}), longs({2, 0, 3})},
                    {f32, f64, i64, DType::string}}},
       .rejects = {{{indices, entries, longs({2, 3}), real(0)}, {}, "row 2 is out of range"}}},
      {.op = "SparseFillEmptyRowsGrad",
       .samples = {{{longs({2, 0, 3}), counting({5})}, {}, {values({3, 1, 4}), real(7)}}},
       .rejects = {{{longs({5}), counting({5})}, {}, "5 is not in [0, 5)"}}},
  };
});

const OpCases ragged([] {
  // The tensor [[1, 2], [], [3]], and with `outer`, [[[1, 2], []], [[3]]].
  const Tensor splits = longs({0, 2, 2, 3});
  const Tensor outer = longs({0, 2, 3});
  const Tensor flat = counting({3});
  const Tensor any_shape = longs({-1}, {});
  const auto types = [](std::vector<std::string> names) {
    return Attrs{{"row_partition_types", names}};
  };
  return std::vector<OpCase>{
      {.op = "RaggedTensorToTensor",
       .dtypes = movable,
       .samples = {{{any_shape, flat, real(9), splits},
                    types({"ROW_SPLITS"}),
                    {values({1, 2, 9, 9, 3, 9}, {3, 2})}},
                   {{longs({-1, 1}), flat, real(9), longs({4}, {}), longs({0, 0, 2})},
                    types({"FIRST_DIM_SIZE", "VALUE_ROWIDS"}),
                    {values({1, 9, 3, 9}, {4, 1})}},
                   {{any_shape, flat, real(0), outer, splits},
                    types({"ROW_SPLITS", "ROW_SPLITS"}),
                    {values({1, 2, 0, 0, 3, 0, 0, 0}, {2, 2, 2})}},
                   {{longs({2, 1, 2}), counting({1, 2}), values({8, 9}), longs({0, 0, 1})},
                    types({"ROW_SPLITS"}),
                    {values({8, 9, 1, 2}, {2, 1, 2})}}},
       .rejects =
           {{{any_shape, flat, real(0), longs({0, 4})}, types({"ROW_SPLITS"}), "4 rows is given 3"},
            {{any_shape, flat, real(0), longs({0, 4, 3})}, types({"ROW_SPLITS"}), "never fall"}}},
      {.op = "RaggedTensorToSparse",
       .dtypes = movable,
       .samples = {{{outer, splits, flat},
                    {},
                    {longs({0, 0, 0, 0, 0, 1, 1, 0, 0}, {3, 3}), flat, longs({2, 2, 2})}},
                   {{ints({0, 0, 1}), counting({1, 2})},
                    {},
                    {longs({1, 0, 0, 1, 0, 1}, {2, 3}), counting({2}), longs({2, 1, 2})}}},
       .rejects = {{{longs({1, 3}), flat}, {}, "start at zero"}}},
      {.op = "RaggedRange",
       .dtypes = {i32, i64, f32, f64},
       .samples = {{{values({2, 5, 8}), values({3, 5, 1}), values({1, 1, -3})},
                    {},
                    {ints({0, 1, 1, 4}), values({2, 8, 5, 2})}},
                   {{real(0), values({2, -1}), real(1)},
                    {{"Tsplits", i32}},
                    {ints({0, 2, 2}), values({0, 1})}}},
       .rejects = {{{integer(0), integer(1), integer(0)}, {}, "must not be zero"},
                   {{real(0), real(1e30), real(1)}, {}, "too many elements"},
                   {{ints({0}), ints({1, 2}), integer(1)}, {}, "same shape"}}},
      {.op = "RaggedGather",
       .dtypes = movable,
       .samples = {{{splits, flat, ints({2, 0, 1, 0})},
                    {{"OUTPUT_RAGGED_RANK", 1}},
                    {longs({0, 1, 3, 3, 5}), values({3, 1, 2, 1, 2})}},
                   {{splits, flat, ints({2, 0}, {2, 1})},
                    {{"OUTPUT_RAGGED_RANK", 2}},
                    {longs({0, 1, 2}), longs({0, 1, 3}), values({3, 1, 2})}},
                   {{outer, splits, flat, integer(0)},
                    {{"OUTPUT_RAGGED_RANK", 1}},
                    {longs({0, 2, 2}), counting({2})}}},
       .rejects = {{{splits, flat, ints({3})},
                    {{"OUTPUT_RAGGED_RANK", 1}},
                    "index 3 is out of range"}}},
  };
});

const OpCases sets([] {
  // The sets {1, 3} and {4, 5, 6}; and as a sparse tensor, {3, 7} and {}.
  const Tensor dense = values({3, 1, 3, 6, 5, 4}, {2, 3});
  const Tensor indices = longs({0, 0, 0, 1}, {2, 2});
  const Tensor members = values({7, 3});
  const Tensor sizes = longs({2, 2});
  const Tensor first = longs({0, 0}, {1, 2});
  const std::vector<DType> dtypes{i32, u8, DType::string};
  const auto by = [](const char* operation) { return Attrs{{"set_operation", operation}}; };
  return std::vector<OpCase>{
      {.op = "DenseToDenseSetOperation",
       .dtypes = dtypes,
       .samples = {{{dense, values({1, 5}, {2, 1})},
                    by("a-b"),
                    {longs({0, 0, 1, 0, 1, 1}, {3, 2}), values({3, 4, 6}), sizes}}},
       .rejects = {{{ints({1, 2}, {2, 1}), ints({1}, {1, 1})},
                    by("union"),
                    "equal except on the last axis"}}},
      {.op = "DenseToSparseSetOperation",
       .dtypes = dtypes,
       .samples = {{{dense, indices, members, sizes},
                    by("intersection"),
                    {first, values({3}), longs({2, 1})}},
                   {{dense, indices, members, sizes},
                    by("b-a"),
                    {first, values({7}), longs({2, 1})}}}},
      {.op = "SparseToSparseSetOperation",
       .dtypes = dtypes,
       .samples = {{{indices, members, sizes, first, values({5}), sizes},
                    by("union"),
                    {longs({0, 0, 0, 1, 0, 2}, {3, 2}), values({3, 5, 7}), longs({2, 3})}}}},
      {.op = "SetSize",
       .dtypes = dtypes,
       .samples = {{{indices, members, sizes}, {}, {ints({2, 0})}},
                   {{indices, values({7, 7}), sizes}, {}, {ints({1, 0})}}},
       .rejects = {{{longs({0, 1, 0, 0}, {2, 2}), ints({1, 2}), sizes}, {}, "out of order"}}},
  };
});

}  // namespace
}  // namespace weft::testing
