// Tridiagonal systems, and those that have no solution or many.

#include <cmath>

#include "ops/linalg/matrices.h"

namespace weft::testing {
namespace {

Tensor from_diagonals(const Tensor& diagonals) {
  return matrix(columns(diagonals), columns(diagonals), [&](auto i, auto j) {
    return std::abs(i - j) > 1 ? 0 : at(diagonals, {1 + i - j, i});
  });
}

Tensor plus(const Tensor& a, const Tensor& b) {
  return each(std::function<double(double, double)>(std::plus()))({a, b}, {})[0];
}

const OpCases cases([] {
  // A zero on the main diagonal needs rows to be swapped.
  const Tensor swapped = values({2, 1, -1, 7, 0, 1, 3, 2, 7, 3, 4, 1}, {3, 4});
  const Tensor dominant = values({1, -1, 1, 7, 4, 5, -4, 3, 7, 2, 1, 1}, {3, 4});
  const Tensor x = uniform({4, 2}), b = times(from_diagonals(swapped), x),
               c = times(from_diagonals(dominant), x);
  const Tensor ones = values({1, 1, 1, 1, 1, 1}, {3, 2});

  const Tensor tall = times(orthonormal(4, 2), upper_triangular(2, 2)), wide = transposed(tall);
  const Tensor small = uniform({2, 3}), reachable = times(tall, small);
  // The last column of the reflection is at right angles to the others.
  const Tensor unreachable = matrix(4, 3, [&](auto i, auto) {
    return at(orthonormal(4, 4), {i, 3});
  });
  const Input none = fixed(real(0));
  const Attrs careful = {{"fast", false}};
  return std::vector<OpCase>{
      {
          .op = "TridiagonalSolve",
          .dtypes = {f32, f64},
          .samples = {{{paired(swapped, dominant), paired(b, c)}, {}, {paired(x, x)}},
                      {{dominant, c}, {{"partial_pivoting", false}}, {x}},
                      {{values({7, 2, 7}, {3, 1}), values({3}, {1, 1})},
                       {},
                       {values({1.5}, {1, 1})}},
                      {{ones, values({1, 2}, {2, 1})}, {}, {values({NAN, NAN}, {2, 1})}, {}, false},
                      {{ones, values({1, 1}, {2, 1})},
                       {{"perturb_singular", true}},
                       {values({1, 0}, {2, 1})},
                       {},
                       false}},
          .rejects = {{{swapped, ones}, {}, "diagonals must have the shape [3,3]"}},
          .tolerance = 10,
      },
      {
          .op = "TridiagonalMatMul",
          .dtypes = {f32, f64},
          .samples = {{{swapped.rows(0, 1), swapped.rows(1, 1), swapped.rows(2, 1), x}, {}, {b}},
                      {{values({7}, {1, 1}), values({2}, {1, 1}), values({7}, {1, 1}),
                        values({3, 4}, {1, 2})},
                       {},
                       {values({6, 8}, {1, 2})}}},
          .rejects = {{{swapped, swapped, swapped, x}, {}, "superdiag must have the shape [1,4]"}},
      },
      {
          .op = "MatrixSolveLs",
          .dtypes = {f32, f64},
          .samples = {{{paired(tall, tall), paired(plus(reachable, unreachable), reachable), none},
                       {},
                       {paired(small, small)}},
                      {{tall, plus(reachable, unreachable), none}, careful, {small}},
                      {{wide, times(wide, reachable), none}, {}, {reachable}},
                      {{wide, times(wide, reachable), none}, careful, {reachable}},
                      {{values({1, 2}, {2, 1}), values({3, 6}, {2, 1}), fixed(real(5))},
                       {},
                       {values({1.5}, {1, 1})}},
                      {{values({1, 2}, {1, 2}), values({5}, {1, 1}), fixed(real(5))},
                       {},
                       {values({0.5, 1}, {2, 1})}},
                      {{ones, values({1, 2, 3}, {3, 1}), none},
                       careful,
                       {values({1, 1}, {2, 1})},
                       {},
                       false}},
          .rejects = {{{Tensor(f64, {3, 2}), ones, real(0)}, {}, "does not have full rank"},
                      {{tall, small, real(0)}, {}, "4 rows but rhs has 2"},
                      {{tall, reachable, real(-1)}, {}, "must not be negative"}},
          .tolerance = 10,
      },
  };
});

}  // namespace
}  // namespace weft::testing
