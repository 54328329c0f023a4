#include "api/expectations.h"

namespace weft::api_test {
namespace {

TEST_CASE_METHOD(OnGraph, "products take vectors, lists of axes and several inputs") {
  const Value a = of({1, 2, 3, 4}, {2, 2}), v = of({1, -1}), cube = counting({2, 2, 2});
  CHECK(is(matmul(a, v), {-1, -1}));
  CHECK(is(matmul(v, cube), {2, 2}, {-2, -2, -2, -2}));
  CHECK(is_scalar(dot(v, v), 2));
  CHECK(is(dot(a, cube), {2, 2, 2}, {4, 7, 16, 19, 8, 15, 36, 43}));
  CHECK(is(inner(a, a), {2, 2}, {5, 11, 11, 25}));
  CHECK(is(outer(v, a), {2, 4}, {1, 2, 3, 4, -1, -2, -3, -4}));
  CHECK(is(tensordot(cube, a), {20, 60}));
  CHECK(is(tensordot(cube, a, {0, 2}, {1, 0}), {31, 51}));
  CHECK(is(kron(fed(a), v), {2, 4}, {1, -1, 2, -2, 3, -3, 4, -4}));
  CHECK(is(cross(eye(g, 2, 3, 0, f64), of({0, 0, 1})), {2, 3}, {0, -1, 0, 1, 0, 0}));
  CHECK(is(einsum("ij,jk", {a, a}), {2, 2}, {7, 10, 15, 22}));
  CHECK(is(einsum("ji", {a}), {2, 2}, {1, 3, 2, 4}));
  CHECK(is(einsum("i,...ij,j", {v, cube + square(cube), v}), {4, 4}));
  CHECK(is(einsum("ij,jk,kl->li", {a, a, a}), {2, 2}, {37, 81, 54, 118}));
  CHECK(is(matrix_power(a, 3), {2, 2}, {37, 54, 81, 118}));
  CHECK(is(matrix_power(a, -2), {2, 2}, {5.5, -2.5, -3.75, 1.75}));
  CHECK(is(matrix_power(cube, 0)[1], {2, 2}, {1, 0, 0, 1}));
  CHECK(is(trace(cube), {3, 11}));
  CHECK_THROWS_WITH(einsum("i,i", {v, v, v}), Contains("not one for 3 inputs"));
  CHECK_THROWS_WITH(tensordot(a, of({1}), 1), Contains("differ in size"));
}

TEST_CASE_METHOD(OnGraph, "norms of vectors and matrices") {
  const Value x = of({3, -4, 0, 12}, {2, 2}), d = of({3, 0, 0, -4}, {2, 2});
  CHECK(is_scalar(norm(x), 13));
  CHECK(is(norm(x, 2, 1, true), {2, 1}, {5, 12}));
  CHECK(is(norm(x, 1, 0), {3, 16}));
  CHECK(is(norm(x, 0, 0), {1, 2}));
  CHECK(is(norm(x, 3, 1), {std::cbrt(91), 12}));
  CHECK(is(gradients(norm(x, 0.5, 1), x)[0][1], {0, 1}));
  CHECK(is(norm(x, -inf, 1), {3, 0}));
  CHECK(is_scalar(norm(make_complex(of({3}), 4)), 5));
  CHECK(is_scalar(matrix_norm(x), 13));
  CHECK(is_scalar(matrix_norm(x, MatrixNorm::one), 16));
  CHECK(is_scalar(matrix_norm(x, MatrixNorm::infinity), 12));
  CHECK(is_scalar(matrix_norm(d, MatrixNorm::nuclear), 7));
  CHECK(is_scalar(matrix_norm(d, MatrixNorm::spectral), 4));
}

TEST_CASE_METHOD(OnGraph, "linear systems take a vector, or batches that broadcast") {
  const Value known = of({4, 2, 2, 5}, {2, 2}), b = of({8, 12});
  for (const Value& a : {known, fed(known)}) {
    CHECK(is(solve(a, b), {1, 2}));
    CHECK(is(solve(stack({a, 2 * a}), b), {2, 2}, {1, 2, 0.5, 1}));
    CHECK(is(cholesky(a), {2, 2}, {2, 0, 1, 2}));
    CHECK(is(cholesky_solve(cholesky(a), b), {1, 2}));
    CHECK(is(solve_triangular(a, b), {0.8, 2.4}));
    CHECK(is(solve_triangular(a, b, {.lower = true}), {2, 1.6}));
    CHECK(is(inv(a) * 16, {2, 2}, {5, -2, -2, 4}));
    CHECK(is_scalar(det(a), 16));
    const auto [sign, log_abs] = slogdet(flip(a, 0));
    CHECK(is_scalar(sign * log_abs, -std::log(16)));
  }
  CHECK(is(lstsq(of({1, 0, 1, 1, 1, 2}, {3, 2}), of({0, 2, 1})), {0.5, 0.5}));
  CHECK(is(pinv(ones(g, {3, 2}, f64)) * 6, {2, 3}, Numbers(6, 1)));
  CHECK_THROWS_WITH(run(solve(ones(g, {2, 2}, f64), b)), Contains("not invertible"));
  CHECK_THROWS_WITH(solve(known, of({1, 2, 3})),
                    Contains("linalg_test.cc") && Contains("rhs has 3"));
  CHECK_THROWS_WITH(solve(b, b), Contains("rank 2 or more"));
}

TEST_CASE_METHOD(OnGraph, "factors multiply back to their matrix") {
  const Value x = g.constant(scrambled({2, 4, 3})), square_part = x[{Slice{}, Slice{1}}][0];
  const auto [q, r] = qr(x);
  CHECK(is_same(matmul(q, triu(r)), x));
  CHECK(qr(x, true).q.shape() == Shape{2, 4, 4});
  const auto [u, s, vh] = svd(x, false);
  CHECK(is_same(matmul(u * expand_dims(s, -2), vh), x));
  CHECK(svd(x).u.shape() == Shape{2, 4, 4});
  const LuFactors factors = lu(square_part);
  CHECK(is_same(matmul(factors.l, factors.u), square_part[factors.rows]));
  const Value z = make_complex(x, flip(x, 1));
  const SvdFactors of_complex = svd(z, false);
  CHECK(is_scalar(
      norm(matmul(of_complex.u * cast(expand_dims(of_complex.s, -2), c128), of_complex.vh) - z),
      0));

  const Value symmetric = of({2, 1, 1, 2}, {2, 2}), turn = of({0, -1, 1, 0}, {2, 2});
  const auto [values, vectors] = eigh(symmetric);
  CHECK(is(eigvalsh(symmetric), {1, 3}));
  CHECK(is_same(matmul(symmetric, vectors), vectors * values));
  CHECK(is(sort(imaginary_part(eigvals(turn))), {-1, 1}));
  const Eigensystem system = eig(turn);
  CHECK(is_scalar(norm(matmul(cast(turn, c128), system.vectors) - system.vectors * system.values),
                  0));
}

TEST_CASE("linear algebra has gradients") {
  CHECK_GRADIENT(solve(x[0], x[1]), {2, 3, 3}, {3});
  CHECK_GRADIENT(cholesky_solve(cholesky(inner(x[0], x[0])), x[1]), {3, 5}, {3});
  CHECK_GRADIENT(pinv(x[0]), {4, 2});
  CHECK_GRADIENT(svdvals(x[0]) + eigvalsh(inner(x[0], x[0])) + norm(x[0], 3, 1), {2, 3});
  CHECK_GRADIENT(lu(x[0]).l * slogdet(x[0]).log_abs + kron(x[1], x[1][Slice{2}]), {3, 3}, {3});
}

TEST_CASE_METHOD(OnGraph, "spectra of real signals") {
  const Value x = fed(of({1, 2, 3, 4}));
  CHECK(is(real_part(fft(x)), {10, -2, -2, -2}));
  CHECK(is(imaginary_part(rfft(x)), {0, 2, 0}));
  CHECK(is(irfft(rfft(x)), {1, 2, 3, 4}));
  CHECK(rfft(counting({3, 8})).shape() == Shape{3, 5});
  CHECK(is(fftfreq(g, 5, 0.1), {0, 2, 4, -4, -2}));
  CHECK(is(rfftfreq(g, 4), {0, 0.25, 0.5}));
  CHECK(is(fftshift(counting({5}), 0), {3, 4, 0, 1, 2}));
  CHECK(is(ifftshift(counting({5}), 0), {2, 3, 4, 0, 1}));
  CHECK(is(hann_window(g, 4), {0, 0.5, 1, 0.5}));
  CHECK(is(sliding_windows(fed(counting({6})), 3, 2), {2, 3}, {0, 1, 2, 2, 3, 4}));
  CHECK(is(sliding_windows(x, 9), {0, 9}, {}));
  const Value spectra = stft(counting({6}), hann_window(g, 4, f64), 2);
  CHECK(spectra.shape() == Shape{2, 3});
  CHECK(is(real_part(spectra), {2, 3}, {4, -2, 0, 8, -4, 0}));
  CHECK_GRADIENT(abs(stft(x[0], x[1], 2)), {7}, {4});
}

}  // namespace
}  // namespace weft::api_test
