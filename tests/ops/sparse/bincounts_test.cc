#include "ops/op_case.h"

namespace weft::testing {
namespace {

const OpCases cases([] {
  const Tensor splits = ints({0, 3, 3, 4}).cast(i64), bins = ints({1, 5, 1, 0}), two = integer(2);
  const Tensor places = ints({0, 0, 0, 1, 0, 2, 2, 0}, {4, 2}).cast(i64),
               sizes = ints({3, 3}).cast(i64);
  const Tensor weights = values({3, 4, 5, 6}), none = values({});
  const Attrs::value_type summed = {"binary_output", false};
  const auto counts = [](const Dims& elements) { return Tensors{ints(elements, {3, 2})}; };
  return std::vector<OpCase>{
      {
          .op = "RaggedBincount",
          .dtypes = {f32, f64, i32},
          .samples = {{{splits, bins, two, weights}, {}, counts({0, 8, 0, 0, 6, 0})},
                      {{splits, bins, two, none}, {}, counts({0, 2, 0, 0, 1, 0})},
                      {{splits, bins, two, none},
                       {{"binary_output", true}},
                       counts({0, 1, 0, 0, 1, 0})}},
          .rejects = {{{splits, ints({1, 1, -1, 0}), two, none}, {}, "negative value -1"},
                      {{splits, ints({1}), two, none}, {}, "splits"},
                      {{splits, bins, two, values({1})}, {}, "weights must be"}},
      },
      {
          .op = "DenseCountSparseOutput",
          .dtypes = {f32, i64},
          .samples =
              {{{bins, weights}, {summed}, {ints({0, 1, 5}, {3, 1}), values({6, 8, 4}), ints({6})}},
               {{bins.reshaped({2, 2}), none},
                {summed, {"minlength", 9}},
                {ints({0, 1, 0, 5, 1, 0, 1, 1}, {4, 2}), values({1, 1, 1, 1}), ints({2, 9})}}},
          .rejects = {{{ints({-1}), none}, {summed}, "negative value -1"},
                      {{bins, values({1})}, {summed}, "weights must be"}},
      },
      {
          .op = "RaggedCountSparseOutput",
          .dtypes = {f32, i64},
          .samples = {{{splits, bins, none},
                       {summed, {"maxlength", 3}},
                       {ints({0, 1, 2, 0}, {2, 2}), values({2, 1}), ints({3, 3})}}},
      },
      {
          .op = "SparseCountSparseOutput",
          .dtypes = {f32, i64},
          .samples = {{{places, bins, sizes, none},
                       {{"binary_output", true}},
                       {ints({0, 1, 0, 5, 2, 0}, {3, 2}), values({1, 1, 1}), ints({3, 6})}}},
      },
      {
          .op = "SparseBincount",
          .dtypes = {f32, i64},
          .samples = {{{places, bins, sizes, two, weights}, {}, counts({0, 8, 0, 0, 6, 0})},
                      {{splits.reshaped({4, 1}), bins, ints({5}).cast(i64), two, none},
                       {},
                       {ints({1, 2})}}},
          .rejects = {{{places, bins, ints({2, 3}).cast(i64), two, none},
                       {},
                       "index 2 is out of range"}},
      },
  };
});

}  // namespace
}  // namespace weft::testing
