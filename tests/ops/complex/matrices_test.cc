// Factorisations of complex matrices. Where the factors are not unique, what they multiply to is.

#include "ops/complex/numbers.h"
#include "weft/ops/complex.h"
#include "weft/ops/math.h"

namespace weft::testing {
namespace {

using Z = Complex;

Tensor matrix(int64_t rows, int64_t columns, const std::function<Z(int64_t, int64_t)>& element) {
  return tabulate_complex({rows, columns}, [&](const Dims& i) { return element(i[0], i[1]); });
}

Tensor adjoint(const Tensor& a) {
  return matrix(a.shape()[1], a.shape()[0], [&](auto i, auto j) {
    return std::conj(complex_at(a, {j, i}));
  });
}

Tensor times(const Tensor& a, const Tensor& b) {
  return matrix(a.shape()[0], b.shape()[1], [&](auto i, auto j) {
    Z total;
    for (int64_t k = 0; k < a.shape()[1]; ++k)
      total += complex_at(a, {i, k}) * complex_at(b, {k, j});
    return total;
  });
}

// Well conditioned.
Tensor lower_triangular(int64_t size, Z diagonal) {
  const Tensor noise = scattered({size, size}, 0.5);
  return matrix(size, size, [&](auto i, auto j) {
    return i == j ? diagonal : i > j ? complex_at(noise, {i, j}) : 0;
  });
}

// The first columns of a reflection.
Tensor orthonormal(int64_t rows, int64_t columns) {
  const Tensor v = scattered({rows, 1}), outer = times(v, adjoint(v));
  const Z norm = complex_at(times(adjoint(v), v), {0, 0});
  return matrix(rows, columns, [&](auto i, auto j) {
    return double(i == j) - 2.0 * complex_at(outer, {i, j}) / norm;
  });
}

Tensor diagonal(const Tensor& values) {
  return matrix(values.count(), values.count(),
                [&](auto i, auto j) { return i == j ? complex_at(values, {i}) : 0; });
}

Tensor rows_rotated(const Tensor& a) {
  const int64_t size = a.shape()[0];
  return matrix(size, size, [&](auto i, auto j) { return complex_at(a, {(i + 1) % size, j}); });
}

// The imaginary parts of the diagonal do not count.
Values hermitian(const Values& inputs) {
  return {(inputs[0] + conjugate(einsum("...ij->...ji", {inputs[0]}))) / 2};
}

// The part of the matrix that is due to the first `count` values, were they all one. It does not
// depend on the vectors' phases.
Value leading_part(const Value& u, const Value& v, int64_t count) {
  const auto first = [&](const Value& x) { return slice(x, {0, 0}, {-1, count}); };
  return matmul(first(u), conjugate(first(v)), {.transpose_b = true});
}

OpCase svd_row() {
  OpCase row{.op = "Svd", .dtypes = part_types, .tolerance = 4};
  const Tensor s = numbers({4, 2, 1});
  for (const auto& [rows, columns] : {std::pair(3, 3), {5, 3}, {3, 4}}) {
    const Tensor u = orthonormal(rows, 3),
                 v = times(orthonormal(columns, 3), diagonal(numbers({{0, 1}, -1, {0.6, 0.8}})));
    const Tensor a = times(times(u, diagonal(s)), adjoint(v));
    const Tensor part = times(times(u, diagonal(numbers({1, 1, 0}))), adjoint(v));
    for (const bool is_full : {false, true})
      row.samples.push_back({{a}, {{"full_matrices", is_full}}, {s, part}});
  }
  row.observe = [](const Values& out) { return Values{out[0], leading_part(out[1], out[2], 2)}; };
  return row;
}

OpCase qr_row() {
  OpCase row{.op = "Qr", .dtypes = part_types};
  for (const auto& [rows, columns] : {std::pair(3, 3), {5, 3}, {3, 4}}) {
    const Tensor q = orthonormal(rows, 3), upper = adjoint(lower_triangular(4, 2));
    const Tensor r = matrix(3, columns, [&](auto i, auto j) { return complex_at(upper, {i, j}); });
    row.samples.push_back({{times(q, r)}, {}, {q, r}});
  }
  // With R's diagonal positive.
  row.observe = [](const Values& out) {
    const Value signs = sign(apply("MatrixDiagPart", {out[1]})[0]);
    return Values{out[0] * signs, out[1] * expand_dims(signs, -1)};
  };
  return row;
}

const OpCases solvers([] {
  const Z pivot(2, 1);
  const Tensor l = lower_triangular(3, 1), u = adjoint(lower_triangular(3, std::conj(pivot)));
  const Tensor a = rows_rotated(times(l, u)), x = scattered({3, 2});
  const Tensor packed = matrix(3, 3, [&](auto i, auto j) {
    return complex_at(i > j ? l : u, {i, j});
  });
  const Tensor unitary = rows_rotated(orthonormal(3, 3)), singular(c128, {2, 2});
  const Z determinant = pivot * pivot * pivot;
  const std::vector<Reject> not_invertible = {{.inputs = {singular}, .message = "not invertible"}};
  return std::vector<OpCase>{
      {"MatrixSolve",
       part_types,
       {},
       {{{a, times(a, x)}, {}, {x}}, {{a, times(adjoint(a), x)}, {{"adjoint", true}}, {x}}},
       {{.inputs = {singular, singular}, .message = "not invertible"}}},
      {"MatrixTriangularSolve",
       part_types,
       {},
       {{{adjoint(u), times(adjoint(u), x).reshaped({1, 3, 2})}, {}, {x.reshaped({1, 3, 2})}},
        {{u, times(adjoint(u), x)}, {{"lower", false}, {"adjoint", true}}, {x}}}},
      {"MatrixInverse",
       part_types,
       {},
       {{{unitary}, {}, {adjoint(unitary)}}, {{unitary}, {{"adjoint", true}}, {unitary}}},
       not_invertible},
      {"MatrixDeterminant",
       part_types,
       {},
       {{{a}, {}, {Tensor::scalar(determinant)}},
        {{singular}, {}, {Tensor::scalar(Z(0))}, {}, false},
        {{scattered({0, 0})}, {}, {Tensor::scalar(Z(1))}}}},
      {"LogMatrixDeterminant",
       part_types,
       {},
       {{{a},
         {},
         {Tensor::scalar(determinant / std::abs(determinant)),
          Tensor::scalar(Z(std::log(std::abs(determinant))))}}}},
      {"Lu", part_types, {}, {{{a}, {}, {packed, ints({2, 0, 1})}}}, not_invertible},
  };
});

const OpCases decompositions([] {
  const Tensor l = lower_triangular(4, 2), v = orthonormal(3, 3), e = numbers({-1, 0.5, 3});
  const Tensor symmetric = times(times(v, diagonal(e)), adjoint(v));
  const Tensor first_part = times(times(v, diagonal(numbers({1, 0, 0}))), adjoint(v));
  const auto with_first_part = [](const Values& out) {
    return Values{out[0], leading_part(out[1], out[1], 1)};
  };
  // Its first column makes the first of `v` an eigenvector.
  const Tensor roots = numbers({{0, 0.5}, {-1, 1}, {3, -1}}),
               upper = adjoint(lower_triangular(3, 0));
  const Tensor schur = matrix(3, 3, [&](auto i, auto j) {
    return complex_at(i == j ? diagonal(roots) : upper, {i, j});
  });
  const Tensor general = times(times(v, schur), adjoint(v));
  const Attrs values_only = {{"compute_v", false}};
  return std::vector<OpCase>{
      {.op = "Cholesky",
       .dtypes = part_types,
       .samples = {{{times(l, adjoint(l))}, {}, {l}}},
       .prepare = hermitian},
      qr_row(),
      svd_row(),
      {"Svd", part_types, {}, {{{symmetric}, {{"compute_uv", false}}, {numbers({3, 1, 0.5})}}}},
      {.op = "SelfAdjointEigV2",
       .dtypes = part_types,
       .samples = {{{symmetric}, {}, {e, first_part}}},
       .observe = with_first_part},
      {"SelfAdjointEigV2", part_types, {}, {{{symmetric}, values_only, {e}}}},
      {.op = "Eig",
       .dtypes = part_types,
       .samples = {{{general}, {{"Tout", c128}}, {roots, first_part}}},
       .observe = with_first_part},
      {"Eig",
       part_types,
       {},
       {{{values({1, 5, 0, -3}, {2, 2})}, {{"Tout", c128}, values_only[0]}, {numbers({1, -3})}}},
       {{.inputs = {uniform({2, 3})}, .attrs = {{"Tout", c128}}, .message = "must be square"}}},
  };
});

}  // namespace
}  // namespace weft::testing
