// Ops that combine, reduce or compare the entries of sparse tensors.

#include <cmath>

#include "ops/array/moves.h"

namespace weft::testing {
namespace {

const OpCases cases([] {
  // [[_, -6, _], [8, _, 3]] and [[2, _, _], [-7, _, 5]]
  const Tensor a = longs({0, 1, 1, 0, 1, 2}, {3, 2}), x = values({-6, 8, 3});
  const Tensor b = longs({0, 0, 1, 0, 1, 2}, {3, 2}), y = values({2, -7, 5});
  const Tensor sizes = longs({2, 3}), both = longs({0, 0, 0, 1, 1, 0, 1, 2}, {4, 2});
  const Tensor unordered = longs({1, 2, 0, 1, 1, 0}, {3, 2});
  const std::vector<DType> numbers{f32, f64, i32};
  const Attrs keep = {{"keep_dims", true}};
  return std::vector<OpCase>{
      {
          .op = "SparseAdd",
          .dtypes = numbers,
          .samples = {{{a, x, sizes, b, y, sizes, fixed(real(0))},
                       {},
                       {both, values({2, -6, 1, 8}), sizes}},
                      {{a, x, sizes, b, y, sizes, fixed(real(2.5))},
                       {},
                       {longs({0, 0, 0, 1, 1, 2}, {3, 2}), values({2, -6, 8})}}},
          .rejects = {{{a, x, sizes, b, y, longs({2, 4}), real(0)}, {}, "must have one shape"},
                      {{unordered, x, sizes, b, y, sizes, real(0)}, {}, "out of order"}},
      },
      {
          .op = "SparseAddGrad",
          .samples = {{{x, both, b, a}, {}, {values({0, -6, 8, 3}), values({0, 8, 3})}}},
          .rejects = {{{x, a, b, both}, {}, "a row for each value"}},
      },
      {
          .op = "SparseSparseMaximum",
          .dtypes = numbers,
          .samples = {{{a, x, sizes, b, y, sizes}, {}, {both, values({2, 0, 8, 5})}}},
      },
      {
          .op = "SparseSparseMinimum",
          .dtypes = numbers,
          .samples = {{{a, x, sizes, b, y, sizes}, {}, {both, values({0, -6, -7, 3})}}},
      },
      {
          .op = "SparseReduceMax",
          .dtypes = numbers,
          .samples = {{{a, x, longs({3, 3}), ints({-1})}, {}, {values({-6, 8, 0})}},
                      {{unordered, x, sizes, integer(0)}, keep, {values({3, 8, -6}, {1, 3})}},
                      {{a, x, sizes, ints({0, 1})}, {}, {real(8)}}},
          .rejects = {{{a, x, sizes, ints({2})}, {}, "axis"}},
      },
      {
          .op = "SparseReduceMaxSparse",
          .dtypes = numbers,
          .samples = {{{b, y, sizes, ints({0})},
                       {},
                       {longs({0, 2}, {2, 1}), values({2, 5}), longs({3})}}},
      },
      {
          .op = "SparseReduceSumSparse",
          .dtypes = numbers,
          .samples = {{{b, y, sizes, ints({0})},
                       keep,
                       {longs({0, 0, 0, 2}, {2, 2}), values({-5, 5}), longs({1, 3})}}},
      },
      {
          .op = "EditDistance",
          .dtypes = {i32, f32, DType::string},
          .samples = {{{a, x, sizes, both, values({1, -6, 3, 8}), longs({3, 3})},
                       {},
                       {values({0.5, 1, 0})}},
                      {{a, x, sizes, longs({1, 0}, {1, 2}), values({3}), sizes},
                       {},
                       {values({INFINITY, 1})}},
                      {{a, x, sizes, b, y, sizes}, {{"normalize", false}}, {values({1, 2})}}},
          .rejects = {{{unordered, x, sizes, b, y, sizes}, {}, "out of order"}},
      },
  };
});

}  // namespace
}  // namespace weft::testing
