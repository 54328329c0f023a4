#include "ops/array/moves.h"

namespace weft::testing {
namespace {

Tensors band_part(const Tensors& in, const Attrs&) {
  const double lower = at(in[1], {});
  const double upper = at(in[2], {});
  return {tabulate(in[0].shape(), [&](const Dims& index) {
    const auto above = static_cast<double>(index.end()[-1] - index.end()[-2]);
    return (lower < 0 || -above <= lower) && (upper < 0 || above <= upper) ? at(in[0], index) : 0;
  })};
}

const OpCases cases([] {
  const Tensor x = counting({3, 4});
  const Tensor band = ints({-1, 2});
  // Diagonals 2, 1, 0 and -1 of x, padded with 99.
  const Tensor left_left = values({3, 8, 99, 2, 7, 12, 1, 6, 11, 5, 10, 99}, {4, 3});
  const Tensor right_left = values({99, 3, 8, 2, 7, 12, 1, 6, 11, 5, 10, 99}, {4, 3});
  const Tensor left_right = values({3, 8, 99, 2, 7, 12, 1, 6, 11, 99, 5, 10}, {4, 3});
  const Tensor banded = values({1, 2, 3, 77, 5, 6, 7, 8, 77, 10, 11, 12}, {3, 4});
  const Tensor blank = tabulate({3, 4}, [](const Dims&) { return 77; });
  const Attrs lower_right{{"align", "LEFT_RIGHT"}};
  const Tensor any = integer(-1);
  return std::vector<OpCase>{
      {.op = "Diag",
       .samples = {{{values({1, 2})}, {}, {values({1, 0, 0, 2}, {2, 2})}},
                   {{counting({2, 1})}, {}, {values({1, 0, 0, 2}, {2, 1, 2, 1})}}}},
      {.op = "DiagPart",
       .samples = {{{counting({3, 3})}, {}, {values({1, 5, 9})}},
                   {{counting({2, 2, 2, 2})}, {}, {values({1, 6, 11, 16}, {2, 2})}}},
       .rejects = {{{x}, {}, "same shape"}}},
      {.op = "MatrixDiag",
       .samples = {{{counting({2, 2})}, {}, {values({1, 0, 0, 2, 3, 0, 0, 4}, {2, 2, 2})}}}},
      {.op = "MatrixDiagV2",
       .samples = {{{left_left, band, integer(3), integer(4), real(77)}, {}, {banded}}}},
      {.op = "MatrixDiagV3",
       .dtypes = movable,
       .samples = {{{right_left, band, integer(3), integer(4), real(77)}, {}, {banded}},
                   {{left_right, band, any, integer(4), real(77)}, lower_right, {banded}},
                   {{values({1}), integer(1), any, any, real(9)},
                    {},
                    {values({9, 1, 9, 9}, {2, 2})}}},
       .rejects = {{{left_left, band, integer(2), integer(4), real(0)}, {}, "do not fit"},
                   {{left_left, ints({0, 1}), any, any, real(0)},
                    {},
                    "does not hold 2 diagonals"}}},
      {.op = "MatrixDiagPart",
       .samples = {{{counting({2, 3, 2})}, {}, {values({1, 4, 7, 10}, {2, 2})}},
                   {{counting({0, 3})}, {}, {values({})}}}},
      {.op = "MatrixDiagPartV2", .samples = {{{x, band, real(99)}, {}, {left_left}}}},
      {.op = "MatrixDiagPartV3",
       .dtypes = movable,
       .samples = {{{x, band, real(99)}, {}, {right_left}},
                   {{x, band, real(99)}, lower_right, {left_right}},
                   {{x, integer(-2), real(0)}, {}, {values({9})}}},
       .rejects = {{{x, integer(4), real(0)}, {}, "no diagonal 4"},
                   {{x, ints({1, 0}), real(0)}, {}, "lower diagonal first"}}},
      {.op = "MatrixSetDiag",
       .samples = {{{counting({2, 3}), values({8, 9})}, {}, {values({8, 2, 3, 4, 9, 6}, {2, 3})}}},
       .rejects = {{{x, values({1, 2})}, {}, "must have the shape [3]"}}},
      {.op = "MatrixSetDiagV2", .samples = {{{blank, left_left, band}, {}, {banded}}}},
      {.op = "MatrixSetDiagV3",
       .dtypes = movable,
       .samples = {{{blank, right_left, band}, {}, {banded}},
                   {{blank, left_right, band}, lower_right, {banded}}}},
      {.op = "MatrixBandPart",
       .dtypes = movable,
       .reference = band_part,
       .samples = {{{counting({2, 3, 4}), integer(1), any}},
                   {{x, longs({-1}, {}), longs({0}, {})}},
                   {{x, integer(0), integer(2)}}},
       .rejects = {{{x, integer(4), any}, {}, "num_lower must be at most 3"}}},
  };
});

}  // namespace
}  // namespace weft::testing
