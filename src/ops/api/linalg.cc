#include "weft/ops/linalg.h"

#include <algorithm>
#include <cmath>

#include "core/dtypes.h"
#include "ops/api/typed_call.h"
#include "weft/ops/complex.h"
#include "weft/ops/creation.h"
#include "weft/ops/movement.h"
#include "weft/ops/reductions.h"

namespace weft {
namespace {

Value magnitudes(const TypedCall& typed, const Value& x) {
  return is_complex(x.dtype()) ? abs(x) : abs(typed.wide(x));
}

Value vector_norm(const TypedCall& typed, const Value& x, double order,
                  const ReduceOptions& along) {
  typed.require(!std::isnan(order), "the order is NaN");
  const auto wide_norm = [&] {
    if (order == 2 && !is_complex(x.dtype()))
      return root_of_total(sum(square(typed.wide(x)), along), 2);
    const Value sizes = magnitudes(typed, x);
    if (std::isinf(order)) return order > 0 ? max(sizes, along) : min(sizes, along);
    if (order == 0) return count_nonzero(sizes, along);
    if (order == 1) return sum(sizes, along);
    // The choice keeps the infinite slope of a low power at zero out of the gradient.
    const Value total = sum(pow(where(equal(sizes, 0), 0, sizes), order), along);
    return order > 0 ? root_of_total(total, order) : pow(total, 1 / order);
  };
  return cast(wide_norm(), real_type_of(x.dtype()));
}

// What `solver` gives for matrices, or for one vector as a column.
template <class Solver>
Value solution(const Value& b, const Solver& solver) {
  return b.shape().rank() == 1 ? squeeze(solver(expand_dims(b, 1)), -1) : solver(b);
}

Values eigen_outputs(const Value& x, bool has_vectors, Location where) {
  return apply("Eig", {x},
               {{"compute_v", has_vectors}, {"Tout", real_type_of(x.dtype()) == f64 ? c128 : c64}},
               where);
}

}  // namespace

Value matrix_transpose(const Value& x, Location where) { return swap_axes(x, -2, -1, where); }

Value trace(const Value& x, int offset, Location where) {
  return sum(diagonal(x, offset, where), -1, false, where);
}

Value dot(const Value& a, const Value& b, Location where) {
  const TypedCall typed("dot", a, where);
  if (typed.rank(a) == 0 || typed.rank(b) == 0) return a * b;
  return typed.rank(b) <= 2 ? matmul(a, b) : tensordot(a, b, Dims{-1}, Dims{-2});
}

Value inner(const Value& a, const Value& b, Location where) {
  const TypedCall typed("inner", a, where);
  return typed.rank(a) == 0 || typed.rank(b) == 0 ? a * b : tensordot(a, b, Dims{-1}, Dims{-1});
}

Value tensordot(const Value& a, const Value& b, int count, Location where) {
  const TypedCall typed("tensordot", a, where);
  typed.require(count >= 0, "the count of axes must not be negative, got ", count);
  const int rank = typed.rank(a, count);
  return tensordot(a, b, subrange(first_axes(rank), rank - count), first_axes(count));
}

Value tensordot(const Value& a, const Value& b, const Dims& a_axes, const Dims& b_axes,
                Location where) {
  const TypedCall typed("tensordot", a, where);
  const Dims left = typed.axes(a, a_axes), right = typed.axes(b, b_axes);
  typed.require(left.size() == right.size(), "the axes ", a_axes, " and ", b_axes, " must pair up");
  const std::string letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  typed.require(typed.rank(a) + typed.rank(b) <= std::ssize(letters), "there are too many axes");
  const std::string of_a = letters.substr(0, typed.rank(a));
  std::string of_b = letters.substr(of_a.size(), typed.rank(b));
  for (std::size_t i = 0; i < left.size(); ++i) {
    typed.require(sizes_match(a.shape()[left[i]], b.shape()[right[i]]), "axis ", left[i], " of ",
                  a.shape(), " and axis ", right[i], " of ", b.shape(), " differ in size");
    of_b[right[i]] = of_a[left[i]];
  }
  const std::string terms = cat(of_a, ',', of_b);
  std::string kept = of_a + of_b;
  std::erase_if(kept, [&](char label) { return std::ranges::count(terms, label) > 1; });
  return einsum(cat(terms, "->", kept), {a, b});
}

Value outer(const Value& a, const Value& b, Location where) {
  const TypedCall typed("outer", a, where);
  return reshape(a, {-1, 1}) * flatten(b);
}

Value kron(const Value& a, const Value& b, Location where) {
  const TypedCall typed("kron", a, where);
  const Value one = typed.integer(1);
  Values left, right, sizes;
  for (int axis = -std::max(typed.rank(a), typed.rank(b)); axis < 0; ++axis) {
    const auto size = [&](const Value& x) {
      return typed.rank(x) >= -axis ? size_at(x, axis) : one;
    };
    left.insert(left.end(), {size(a), one});
    right.insert(right.end(), {one, size(b)});
    sizes.push_back(left.end()[-2] * right.back());
  }
  return reshape(reshape(a, typed.list(left)) * reshape(b, typed.list(right)), typed.list(sizes));
}

Value cross(const Value& a, const Value& b, Location where) {
  const TypedCall typed("cross", a, where);
  return call("Cross", typed.broadcast({a, b}, 1));
}

Value matrix_power(const Value& x, int exponent, Location where) {
  const TypedCall typed("matrix_power", x, where);
  typed.rank(x, 2);
  typed.require(sizes_match(x.shape()[-2], x.shape()[-1]), "the matrices must be square, got ",
                x.shape());
  if (exponent == 0) return full_like(x, eye(x.graph(), size_at(x, -1), x.dtype()));
  Value factor = exponent < 0 ? inv(x) : x, result;
  for (int64_t left = std::abs(int64_t{exponent}); left > 0; left /= 2) {
    if (left % 2 == 1) result = result ? matmul(result, factor) : factor;
    if (left > 1) factor = matmul(factor, factor);
  }
  return result;
}

Value norm(const Value& x, Location where) {
  return vector_norm(TypedCall("norm", x, where), x, 2, {});
}

Value norm(const Value& x, double order, int axis, bool keep_dims, Location where) {
  return vector_norm(TypedCall("norm", x, where), x, order, {Dims{axis}, keep_dims});
}

Value matrix_norm(const Value& x, MatrixNorm kind, Location where) {
  const TypedCall typed("matrix_norm", x, where);
  switch (kind) {
    case MatrixNorm::nuclear: return sum(svdvals(x), -1);
    case MatrixNorm::spectral: return max(svdvals(x), -1);
    case MatrixNorm::one: return max(norm(x, 1, -2), -1);
    case MatrixNorm::infinity: return max(norm(x, 1, -1), -1);
    default: return vector_norm(typed, x, 2, {Dims{-2, -1}});
  }
}

Value solve(const Value& a, const Value& b, Location where) {
  const TypedCall typed("solve", a, where);
  return solution(b, [&](const Value& sides) {
    return call("MatrixSolve", typed.broadcast({a, sides}, 2));
  });
}

Value lstsq(const Value& a, const Value& b, Location where) {
  const TypedCall typed("lstsq", a, where);
  return solution(b, [&](const Value& sides) {
    Values inputs = typed.broadcast({a, sides}, 2);
    inputs.push_back(zeros(a.graph(), {}, f64));
    return call("MatrixSolveLs", inputs, {{"fast", false}});
  });
}

Value cholesky_solve(const Value& factor, const Value& b, Location where) {
  const TypedCall typed("cholesky_solve", factor, where);
  return solution(b, [&](const Value& sides) {
    const Value half = solve_triangular(factor, sides, {.lower = true});
    return solve_triangular(factor, half, {.lower = true, .adjoint = true});
  });
}

Value solve_triangular(const Value& a, const Value& b, const TriangularOptions& options,
                       Location where) {
  const TypedCall typed("solve_triangular", a, where);
  return solution(b, [&](const Value& sides) {
    return call("MatrixTriangularSolve", {a, sides},
                {{"lower", options.lower}, {"adjoint", options.adjoint}});
  });
}

Value inv(const Value& x, Location where) { return call("MatrixInverse", {x}, {}, where); }

Value pinv(const Value& x, Location where) {
  const TypedCall typed("pinv", x, where);
  typed.rank(x, 2);
  // By way of the transpose, the identity has the lesser size. An unknown size is likely the
  // greater.
  const int64_t rows = x.shape()[-2], columns = x.shape()[-1];
  if (columns != dynamic && (rows == dynamic || rows > columns))
    return matrix_transpose(pinv(matrix_transpose(x)));
  return lstsq(x, eye(x.graph(), size_at(x, -2), x.dtype()));
}

Value det(const Value& x, Location where) { return call("MatrixDeterminant", {x}, {}, where); }

LogDeterminant slogdet(const Value& x, Location where) {
  const Values parts = apply("LogMatrixDeterminant", {x}, {}, where);
  return {parts[0], real_part(parts[1], where)};
}

Value cholesky(const Value& x, Location where) { return call("Cholesky", {x}, {}, where); }

LuFactors lu(const Value& x, Location where) {
  const TypedCall typed("lu", x, where);
  const Values parts = apply("Lu", {x});
  return {parts[1], tril(parts[0], -1) + eye(x.graph(), size_at(x, -1), x.dtype()), triu(parts[0])};
}

QrFactors qr(const Value& x, bool is_complete, Location where) {
  const Values parts = apply("Qr", {x}, {{"full_matrices", is_complete}}, where);
  return {parts[0], parts[1]};
}

SvdFactors svd(const Value& x, bool full_matrices, Location where) {
  const TypedCall typed("svd", x, where);
  const Values parts = apply("Svd", {x}, {{"full_matrices", full_matrices}});
  return {parts[1], real_part(parts[0]), conjugate(matrix_transpose(parts[2]))};
}

Value svdvals(const Value& x, Location where) {
  return real_part(call("Svd", {x}, {{"compute_uv", false}}, where), where);
}

Eigensystem eigh(const Value& x, Location where) {
  const Values parts = apply("SelfAdjointEigV2", {x}, {}, where);
  return {real_part(parts[0], where), parts[1]};
}

Value eigvalsh(const Value& x, Location where) {
  return real_part(call("SelfAdjointEigV2", {x}, {{"compute_v", false}}, where), where);
}

Eigensystem eig(const Value& x, Location where) {
  const Values parts = eigen_outputs(x, true, where);
  return {parts[0], parts[1]};
}

Value eigvals(const Value& x, Location where) { return eigen_outputs(x, false, where)[0]; }

}  // namespace weft
