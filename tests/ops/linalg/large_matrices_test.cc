// Factors of matrices that are large enough to be cut up multiply back to them.

#include <catch2/catch.hpp>

#include "ops/driver/compare.h"
#include "ops/op_case.h"
#include "weft/weft.h"

namespace weft::testing {
namespace {

void check_close(const Graph& g, const Value& got, const Value& wanted) {
  const Tensors both = Session(g).run({.fetches = {got, wanted}});
  CHECK_NOTHROW(require_close(both[0], both[1], 1e-9, "the product"));
}

Value identity_of(const Value& square) {
  return cast(one_hot(range(0, size_of(square, 0)), int(square.shape()[0])), f64);
}

TEST_CASE("large systems are solved") {
  const std::int64_t size = GENERATE(9, 37, 530);
  const bool adjoint = GENERATE(false, true);
  Graph g;
  const Value a = g.constant(uniform({size, size})), b = g.constant(uniform({size, 131}));
  const Value definite = matmul(a, a, {.transpose_b = true}) / double(size) + identity_of(a);
  const Value lower = apply("Cholesky", {definite})[0];
  check_close(g, matmul(lower, lower, {.transpose_b = true}), definite);

  const auto times = [&](const Value& x, const Value& y) {
    return matmul(x, y, {.transpose_a = adjoint});
  };
  check_close(g, times(a, apply("MatrixSolve", {a, b}, {{"adjoint", adjoint}})[0]), b);
  for (const bool is_lower : {false, true}) {
    const Value triangle = is_lower ? lower : transpose(lower, {1, 0});
    const Attrs attrs{{"adjoint", adjoint}, {"lower", is_lower}};
    check_close(g, times(triangle, apply("MatrixTriangularSolve", {triangle, b}, attrs)[0]), b);
  }
}

void check_orthonormal(const Graph& g, const Value& columns) {
  const Value gram = matmul(columns, columns, {.transpose_a = true});
  check_close(g, gram + 1, identity_of(gram) + 1);
}

TEST_CASE("matrices of any rank, scale and shape are the products of their factors") {
  const auto [rows, columns] =
      GENERATE(table<std::int64_t, std::int64_t>({{70, 45}, {45, 70}, {300, 33}, {131, 131}}));
  const bool is_full = GENERATE(false, true);
  Graph g;
  const Value random = g.constant(uniform({rows, columns})), ones = ones_like(random);
  const Value graded = random * exp(-0.5 * cast(range(0, size_of(random, 1)), f64));
  const Value sparse = where(random > 0.9 * max(random), ones, 0);
  const Attrs attrs{{"full_matrices", is_full}};
  const auto leading = [&, count = std::min(rows, columns)](const Value& x) {
    return slice(x, {0, 0}, {-1, count});
  };
  for (const Value& a : {random, ones, graded, sparse, random * 0}) {
    for (const double scale : {1.0, 1e200, 1e-200}) {
      const Values qr = apply("Qr", {a * scale}, attrs), svd = apply("Svd", {a * scale}, attrs);
      const Value values = svd[0] / scale;
      check_close(g, matmul(qr[0], qr[1] / scale) + 1, a + 1);
      check_close(g, matmul(leading(svd[1]) * values, leading(svd[2]), {.transpose_b = true}) + 1,
                  a + 1);
      for (const Value& vectors : {qr[0], svd[1], svd[2]}) check_orthonormal(g, vectors);
      check_close(g, apply("Svd", {a}, {{"compute_uv", false}})[0] + 1, values + 1);
    }
    const Value symmetric = matmul(a, a, {.transpose_b = true}) - 0.25;
    const Values eigen = apply("SelfAdjointEigV2", {symmetric});
    check_close(g, matmul(eigen[1] * eigen[0], eigen[1], {.transpose_b = true}) + 9, symmetric + 9);
    check_orthonormal(g, eigen[1]);
  }
}

TEST_CASE("one singular matrix of many that threads share fails the step") {
  const Tensor matrices = uniform({4000, 3, 3});
  std::ranges::fill(matrices.rows(3500, 1).data<double>(), 0);
  Graph g;
  const Value x = g.input("x", f64, matrices.shape());
  CHECK_THROWS_WITH(Session(g, {.threads = 4}).run({{{x, matrices}}, apply("MatrixInverse", {x})}),
                    Catch::Contains("not invertible"));
}

}  // namespace
}  // namespace weft::testing
