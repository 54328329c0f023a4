#include "ops/linalg/matrices.h"

namespace weft::testing {
namespace {

Tensor invertible(std::int64_t size) {
  return times(orthonormal(size, size), upper_triangular(size, size, 0.3));
}

Tensor needs_pivoting() { return values({0, 2, 0, 0, 0, 4, 1, 0, 0}, {3, 3}); }
Tensor singular() { return values({1, 2, 2, 4}, {2, 2}); }

Sample system(const Tensor& a, std::int64_t sides, bool is_adjoint) {
  const Tensor x = uniform({rows(a), sides});
  return {{a, times(is_adjoint ? transposed(a) : a, x)}, {{"adjoint", is_adjoint}}, {x}};
}

// The triangle that must not be read holds sevens.
Sample triangular_system(bool is_lower, bool is_adjoint) {
  const Tensor a = is_lower ? transposed(upper_triangular(4, 4)) : upper_triangular(4, 4);
  Sample sample = system(a, 2, is_adjoint);
  sample.inputs[0] = matrix(4, 4, [&](auto i, auto j) {
    return at(a, {i, j}) == 0 ? 7 : at(a, {i, j});
  });
  sample.attrs.emplace_back("lower", is_lower);
  return sample;
}

const OpCases cases([] {
  const Tensor a = invertible(3);
  const Tensor x = uniform({3, 2});
  const Tensor y = uniform({3, 2}, 0, 1);
  const Tensor l = transposed(upper_triangular(3, 3));
  const Tensor inverse = values({0, 0, 1, 0.5, 0, 0, 0, 0.25, 0}, {3, 3});
  const Tensor q = orthonormal(3, 3);
  const Reject not_square = {{uniform({2, 3})}, {}, "must be square, got [2,3]"};
  return with_batch_versions({
      {
          .op = "MatrixSolve",
          .samples = {{{paired(a, l), paired(times(a, x), times(l, y))}, {}, {paired(x, y)}},
                      system(invertible(5), 3, true),
                      system(invertible(20), 1, false),
                      system(needs_pivoting(), 2, false),
                      system(needs_pivoting(), 2, true),
                      system(a, 0, false),
                      system(eye(0), 2, false)},
          .rejects = {{{singular(), uniform({2, 1})}, {}, "not invertible"},
                      {{a, uniform({2, 1})}, {}, "matrix has 3 rows but rhs has 2"},
                      {{paired(a, a), x}, {}, "must have the same shape"}},
      },
      {
          .op = "MatrixTriangularSolve",
          .samples = {triangular_system(true, false),
                      triangular_system(true, true),
                      triangular_system(false, false),
                      triangular_system(false, true),
                      {{l, paired(times(l, x), times(l, y))}, {}, {paired(x, y)}},
                      {{paired(l, eye(3)), times(l, x)}, {}, {paired(x, times(l, x))}}},
          .rejects = {{{uniform({2, 3}), x}, {}, "matrix must be square"},
                      {{l, uniform({3})}, {}, "rhs must have rank 2 or more"}},
      },
      {
          .op = "MatrixInverse",
          .samples = {{{paired(needs_pivoting(), q)}, {}, {paired(inverse, transposed(q))}},
                      {{needs_pivoting()}, {{"adjoint", true}}, {transposed(inverse)}},
                      {{uniform({0, 2, 2})}, {}, {uniform({0, 2, 2})}}},
          .rejects = {{{singular()}, {}, "not invertible"}, not_square},
      },
      {
          .op = "MatrixDeterminant",
          .samples = {{{paired(needs_pivoting(), q)}, {}, {values({8, -1}, {1, 2})}},
                      {{values({3, 8, 4, 6}, {2, 2})}, {}, {real(-14)}},
                      {{uniform({2, 0, 0})}, {}, {values({1, 1})}},
                      gives({singular()}, {real(0)}),
                      gives({values({1e200, 0, 0, 0, 1e200, 0, 0, 0, 1e-300}, {3, 3})},
                            {real(1e100)}, {f64})},
          .rejects = {not_square},
      },
  });
});

const OpCases newer_cases([] {
  return std::vector<OpCase>{
      {
          .op = "LogMatrixDeterminant",
          .samples = {{{paired(needs_pivoting(), orthonormal(3, 3))},
                       {},
                       {values({1, -1}, {1, 2}), values({std::log(8), 0}, {1, 2})}},
                      gives({singular()}, {real(0), real(-inf)})},
      },
      {
          .op = "Lu",
          .samples = {{{values({1, 1.5, 5, 4, 2, 8, 2, 3, 5}, {3, 3})},
                       {{"output_idx_type", i64}},
                       {values({4, 2, 8, 0.5, 2, 1, 0.25, 0.5, 2.5}, {3, 3}), ints({1, 2, 0})}},
                      {{paired(needs_pivoting(), eye(3))},
                       {},
                       {paired(values({1, 0, 0, 0, 2, 0, 0, 0, 4}, {3, 3}), eye(3)),
                        ints({2, 0, 1, 0, 1, 2}, {1, 2, 3})}}},
          .rejects = {{{singular()}, {}, "not invertible"}},
      },
  };
});

}  // namespace
}  // namespace weft::testing
