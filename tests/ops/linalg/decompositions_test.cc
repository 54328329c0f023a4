#include <algorithm>

#include "ops/linalg/matrices.h"
#include "weft/graph.h"
#include "weft/ops/array.h"
#include "weft/ops/math.h"

namespace weft::testing {
namespace {

// The signs of columns are arbitrary, and the rows observe what does not depend on them.
Tensor squares(const Tensor& x) {
  return each([](double e) { return e * e; })({x}, {})[0];
}

Tensor scaled_columns(const Tensor& a, const Tensor& scales) {
  return matrix(rows(a), columns(a), [&](auto i, auto j) {
    return at(a, {i, j}) * at(scales, {j});
  });
}

Tensor steps(std::int64_t count, double first, double step) {
  return tabulate({count}, [&](const Dims& index) { return first + step * double(index[0]); });
}

Sample in_batch(const Sample& sample) {
  Sample batch = sample;
  batch.inputs = {paired(sample.inputs[0].tensor, sample.inputs[0].tensor)};
  for (Tensor& expected : batch.expected) expected = paired(expected, expected);
  return batch;
}

Tensor without_upper_triangle(const Tensor& a) {
  return matrix(rows(a), rows(a), [&](auto i, auto j) { return i < j ? 7 : at(a, {i, j}); });
}

// Of a square basis: the squares of its first `count` columns, and the projection on the others.
Values parts_of_basis(const Value& basis, const Value& count) {
  const Value others = gather(basis, range(count, size_of(basis, -1)), -1);
  return {square(gather(basis, range(0, count), -1)),
          matmul(others, others, {.transpose_b = true})};
}

Tensors parts_of_basis(std::int64_t size, std::int64_t count) {
  const Tensor first = orthonormal(size, count);
  const Tensor projection = times(first, transposed(first));
  return {squares(first), matrix(size, size, [&](auto i, auto j) {
            return (i == j) - at(projection, {i, j});
          })};
}

Sample cholesky(std::int64_t size) {
  const Tensor upper = upper_triangular(size, size);
  return {{times(transposed(upper), upper)}, {}, {transposed(upper)}};
}

Sample qr(std::int64_t height, std::int64_t width, bool is_full) {
  const std::int64_t count = std::min(height, width);
  const Tensor q = orthonormal(height, count);
  const Tensor r = upper_triangular(count, width);
  const Tensor a = times(q, r);
  if (!is_full) return {{a}, {}, {a, squares(q), squares(r)}};
  const Tensors parts = parts_of_basis(height, count);
  return {{a}, {{"full_matrices", true}}, {a, parts[0], parts[1]}};
}

Sample eigen(std::int64_t size) {
  const Tensor v = orthonormal(size, size);
  const Tensor e = steps(size, -1.5, 1.25);
  const Tensor a = times(scaled_columns(v, e), transposed(v));
  return {{without_upper_triangle(a)}, {}, {e, squares(v), a}};
}

Values observe_eigen(const Value& e, const Value& v) {
  return {e, square(v), matmul(v * expand_dims(e, -2), v, {.transpose_b = true})};
}

Sample svd(std::int64_t height, std::int64_t width, bool is_full) {
  const std::int64_t count = std::min(height, width);
  const Tensor s = steps(count, 0.75 * double(count), -0.75);
  const Tensor u = orthonormal(height, count);
  const Tensor v = orthonormal(width, count);
  const Tensor a = times(scaled_columns(u, s), transposed(v));
  if (!is_full) return {{a}, {}, {s, squares(u), squares(v), a}};
  const Tensors left = parts_of_basis(height, count);
  const Tensors right = parts_of_basis(width, count);
  return {{a}, {{"full_matrices", true}}, {s, left[0], left[1], right[0], right[1]}};
}

Sample values_alone(Sample sample, const char* vectors_flag) {
  sample.attrs = {{vectors_flag, false}};
  sample.expected.resize(1);
  return sample;
}

const OpCases cases([] {
  const Tensor not_finite = values({1, 0, not_a_number, 1}, {2, 2});
  const Tensor two_nans = values({not_a_number, not_a_number});
  const Reject not_square = {{uniform({2, 3})}, {}, "must be square"};
  return with_batch_versions({
      {
          .op = "Cholesky",
          .samples = {gives({without_upper_triangle(cholesky(4).inputs[0].tensor)},
                            cholesky(4).expected),
                      gives({values({1, 2, 2, 1}, {2, 2})},
                            {values({not_a_number, 0, not_a_number, not_a_number}, {2, 2})})},
          .rejects = {not_square},
      },
      {
          .op = "Cholesky",
          .dtypes = {f32, f64},
          .samples = {in_batch(cholesky(4)), cholesky(1), cholesky(0), cholesky(19)},
          .prepare = [](const Values& x) -> Values {
            return {(x[0] + einsum("...ij->...ji", x)) / 2};
          },
      },
      {
          .op = "SelfAdjointEig",
          .dtypes = {f32, f64},
          .samples = {eigen(3), in_batch(eigen(2))},
          .observe =
              [](const Values& out) {
                const Value rest = range(1, size_of(out[0], -2));
                const Value first = out[0].graph().constant(integer(0));
                return observe_eigen(gather(out[0], first, -2), gather(out[0], rest, -2));
              },
      },
      {
          .op = "SelfAdjointEigV2",
          .dtypes = {f32, f64},
          .samples = {in_batch(eigen(3)), eigen(6), eigen(1), eigen(0)},
          .rejects = {not_square},
          .observe = [](const Values& out) { return observe_eigen(out[0], out[1]); },
      },
      {
          .op = "SelfAdjointEigV2",
          .samples = {values_alone(in_batch(eigen(4)), "compute_v"),
                      gives({not_finite}, {two_nans})},
      },
      {
          .op = "Svd",
          .dtypes = {f32, f64},
          .samples = {in_batch(svd(5, 3, false)), svd(2, 5, false), svd(4, 4, false),
                      svd(3, 1, false), svd(3, 0, false)},
          .rejects = {{{uniform({3})}, {}, "must have rank 2 or more"}},
          .observe = [](const Values& out) -> Values {
            return {out[0], square(out[1]), square(out[2]),
                    matmul(out[1] * expand_dims(out[0], -2), out[2], {.transpose_b = true})};
          },
      },
      {
          .op = "Svd",
          .dtypes = {f32, f64},
          .samples = {in_batch(svd(5, 2, true)), svd(2, 4, true), svd(3, 3, true), svd(0, 2, true)},
          .observe = [](const Values& out) -> Values {
            const Values left = parts_of_basis(out[1], size_of(out[0], -1));
            const Values right = parts_of_basis(out[2], size_of(out[0], -1));
            return {out[0], left[0], left[1], right[0], right[1]};
          },
      },
      {
          .op = "Svd",
          .samples = {values_alone(in_batch(svd(3, 4, false)), "compute_uv"),
                      gives({not_finite}, {two_nans}),
                      gives({values({1, 2, 2, 4}, {2, 2})}, {values({5, 0})}),
                      gives({Tensor(f64, {3, 2})}, {values({0, 0})}),
                      gives({values({3e200, 4e200}, {1, 2})}, {values({5e200})}, {f64})},
      },
  });
});

const OpCases qr_cases([] {
  return std::vector<OpCase>{
      {
          .op = "Qr",
          .dtypes = {f32, f64},
          .samples = {in_batch(qr(5, 3, false)), qr(4, 4, false), qr(2, 5, false), qr(3, 0, false)},
          .observe = [](const Values& out) -> Values {
            return {matmul(out[0], out[1]), square(out[0]), square(out[1])};
          },
      },
      {
          .op = "Qr",
          .dtypes = {f32, f64},
          .samples = {in_batch(qr(5, 2, true)), qr(2, 3, true), qr(3, 0, true)},
          .observe = [](const Values& out) -> Values {
            const Values parts =
                parts_of_basis(out[0], minimum(size_of(out[1], -2), size_of(out[1], -1)));
            return {matmul(out[0], out[1]), parts[0], parts[1]};
          },
      },
  };
});

}  // namespace
}  // namespace weft::testing
