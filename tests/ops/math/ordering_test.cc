// Ops that rank elements, count them into bins, or make evenly spaced ones.

#include "ops/math/rows.h"

namespace weft::testing {
namespace {

const std::vector<DType> ranked = {f32, f64, f16, i8, i64, u32};

Tensor distinct() { return values({3, 9, 1, 4, 8, 2, 7, 5}, {2, 4}); }

OpCase arg_extreme(const char* op, const Dims& of_rows, const Dims& of_columns, double loser) {
  Tensor long_row = tabulate({70}, [=](const Dims& index) { return index[0] < 66 ? loser : 1; });
  return {
      .op = op,
      .dtypes = ranked,
      .samples = {gives({distinct(), integer(-1)}, {ints(of_rows)}),
                  gives({distinct(), integer(0).cast(i64)}, {ints(of_columns)}, {},
                        {{"output_type", i32}}),
                  gives({long_row, integer(0)}, {integer(66)}),
                  gives({values({not_a_number, loser, 1}), integer(0)}, {integer(2)}, {f32}),
                  gives({bools({loser == 2, loser == 0, loser == 0}), integer(0)}, {integer(1)}),
                  gives({uniform({0, 3}), integer(1)}, {ints({})})},
      .rejects = {{{uniform({3, 0}), integer(1)}, {}, "is empty"},
                  {{uniform({3}), integer(1)}, {}, "axis 1"}},
  };
}

const OpCases ranking([] {
  const Tensors top_two = {values({9, 4, 8, 7}, {2, 2}), ints({1, 3, 0, 2}, {2, 2})};
  return std::vector<OpCase>{
      arg_extreme("ArgMax", {1, 0}, {1, 0, 1, 1}, 0),
      arg_extreme("ArgMin", {2, 1}, {0, 1, 0, 0}, 2),
      {
          .op = "TopK",
          .dtypes = ranked,
          .samples = {{{distinct()}, {{"k", 2}}, top_two}},
          .rejects = {{{distinct()}, {{"k", -1}}, "k must not be negative"}},
      },
      {
          .op = "TopKV2",
          .dtypes = ranked,
          .samples = {{{distinct(), integer(2)}, {}, top_two},
                      {{distinct(), integer(2).cast(i64)}, {{"index_type", i16}}, top_two},
                      {{distinct(), integer(0)}, {}, {uniform({2, 0}), uniform({2, 0})}},
                      gives({values({1, 5, 1, 5}), integer(4)},
                            {values({5, 5, 1, 1}), ints({1, 3, 0, 2})})},
          .rejects = {{{distinct(), integer(5)}, {}, "k is 5, but the last axis has only 4"},
                      {{real(1), integer(0)}, {}, "rank 1 or more"}},
      },
      {
          .op = "NthElement",
          .dtypes = ranked,
          .samples = {{{distinct(), integer(1)}, {}, {values({3, 5})}},
                      {{distinct(), integer(1)}, {{"reverse", true}}, {values({4, 7})}}},
          .rejects = {{{distinct(), integer(4)}, {}, "n is 4"}},
      },
  };
});

const OpCases bins([] {
  const std::vector<DType> counted = {f32, f64, i32, i64};
  const Tensor ids = ints({1, 1, 3, 0, 7, 3}, {2, 3});
  const Tensor weights = values({1, 2, 3, 4, 5, 6}, {2, 3});
  const auto boundaries = [](std::vector<float> edges) { return Attrs{{"boundaries", edges}}; };
  return std::vector<OpCase>{
      {
          .op = "Bincount",
          .dtypes = counted,
          .samples = {gives({ids, integer(5), values({})}, {values({1, 2, 0, 2, 0})}),
                      gives({ids, integer(4), weights}, {values({4, 3, 0, 9})}),
                      gives({ids, integer(0), weights}, {values({})})},
          .rejects = {{{ints({-2}), integer(4), values({})}, {}, "negative value -2"},
                      {{ids, integer(4), values({1})}, {}, "weights must be empty or"}},
      },
      {
          .op = "DenseBincount",
          .dtypes = counted,
          .samples = {gives({ids, integer(4), weights}, {values({0, 3, 0, 3, 4, 0, 0, 6}, {2, 4})}),
                      gives({ints({2, 2, 0}), integer(3), values({})}, {values({1, 0, 1})}, {},
                            {{"binary_output", true}})},
          .rejects = {{{ids.reshaped({1, 2, 3}), integer(4), values({})}, {}, "rank 2 at most"}},
      },
      {
          .op = "Bucketize",
          .dtypes = counted,
          .samples = {gives({values({-9, 0, 1, 2, 5, 8, 9})}, {ints({0, 1, 1, 3, 4, 5, 5})}, {},
                            boundaries({0, 2, 2, 4.5, 8})),
                      gives({values({1})}, {ints({0})}, {}, boundaries({}))},
          .rejects = {{{values({1})}, boundaries({2, 1}), "must be sorted"}},
      },
      {
          .op = "HistogramFixedWidth",
          .dtypes = counted,
          .samples = {gives({values({-5, 0, 1, 2, 7, 8, 99}), values({0, 8}), integer(4)},
                            {ints({3, 1, 0, 3})})},
          .rejects = {{{values({1}), values({2, 2}), integer(4)}, {}, "from a lower value"},
                      {{values({not_a_number}), values({0, 1}), integer(4)}, {}, "NaN"},
                      {{values({1}), values({0, 1}), integer(0)}, {}, "must be positive"}},
      },
  };
});

const OpCases sequences([] {
  return std::vector<OpCase>{
      {
          .op = "Range",
          .dtypes = {f32, f64, f16, i16, i32, i64},
          .samples = {gives({real(2), real(9), real(3)}, {values({2, 5, 8})}),
                      gives({real(3), real(-3), real(-2)}, {values({3, 1, -1})}),
                      gives({real(4), real(4), real(1)}, {values({})}),
                      gives({real(0), real(1), real(0.375)}, {values({0, 0.375, 0.75})}, floats),
                      gives({integer(INT32_MIN), integer(INT32_MAX), integer(INT32_MAX)},
                            {ints({INT32_MIN, -1, INT32_MAX - 1})})},
          .rejects = {{{integer(0), integer(5), integer(0)}, {}, "must not be zero"},
                      {{integer(5), integer(0), integer(1)}, {}, "does not lead"},
                      {{real(0), real(inf), real(1)}, {}, "too many elements"},
                      {{ints({0, 1}), integer(5), integer(1)}, {}, "start must be a scalar"}},
      },
      {
          .op = "LinSpace",
          .samples = {{{real(1), real(-2), integer(5)}, {}, {values({1, 0.25, -0.5, -1.25, -2})}},
                      {{real(1), real(-2), integer(1)}, {}, {values({1})}}},
          .rejects = {{{real(0), real(1), integer(0)}, {}, "num must be positive"}},
      },
  };
});

}  // namespace
}  // namespace weft::testing
