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

TEST_CASE("large systems are solved") {
  const std::int64_t size = GENERATE(9, 37, 530);
  const bool adjoint = GENERATE(false, true);
  Graph g;
  const Value a = g.constant(uniform({size, size})), b = g.constant(uniform({size, 131}));
  const Value identity = cast(one_hot(range(0, size_of(a, 0)), int(size)), f64);
  const Value definite = matmul(a, a, {.transpose_b = true}) / double(size) + identity;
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

TEST_CASE("large matrices, with repeated singular values too, are their SVD's product") {
  Graph g;
  const Value random = g.constant(uniform({70, 45}));
  const Value ones = ones_like(random), orthogonal = apply("Qr", {random})[0];
  for (const Value& a : {random, ones, orthogonal, orthogonal + ones, random * 0}) {
    const Values parts = apply("Svd", {a});
    check_close(g, matmul(parts[1] * parts[0], parts[2], {.transpose_b = true}), a);
    check_close(g, apply("Svd", {a}, {{"compute_uv", false}})[0], parts[0]);
  }
}

}  // namespace
}  // namespace weft::testing
