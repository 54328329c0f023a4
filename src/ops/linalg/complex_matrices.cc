#include "ops/linalg/complex_matrices.h"

#include <Eigen/Dense>
#include <algorithm>
#include <cmath>

#include "core/threads.h"
#include "ops/array/host_arrays.h"
#include "ops/linalg/dense.h"
#include "ops/math/elementwise.h"

namespace weft::linalg {
namespace {

using Complex = std::complex<double>;
using Dense = Eigen::MatrixXcd;
using Stored = Eigen::Map<Eigen::Matrix<Complex, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>>;
using StoredReals = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using Lu = Eigen::PartialPivLU<Dense>;
// A member's part of each output. With none, they are all NaN.
using Results = std::vector<Dense>;

constexpr Complex not_a_number(NAN, NAN);

Dense member_of(const Tensor& matrices, int64_t member) {
  const int64_t rows = matrices.shape()[-2], columns = matrices.shape()[-1];
  return Stored(matrices.data<Complex>().data() + member * rows * columns, rows, columns);
}

// An output that is not wanted has no elements, and its results are ignored.
Tensors for_each_member(const HostCall& op, int64_t count,
                        absl::FunctionRef<Results(int64_t member)> compute) {
  Tensors outputs;
  for (int i = 0; i < op.output_count(); ++i)
    outputs.push_back(uninitialized(c128, op.out_shape(i)));
  const auto store = [&](int64_t member, const Results& results) {
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const int64_t size = outputs[i].count() / count;
      Complex* const part = outputs[i].data<Complex>().data() + member * size;
      if (results.empty()) {
        std::fill_n(part, size, not_a_number);
      } else if (size > 0) {
        Stored(part, results[i].rows(), results[i].cols()) = results[i];
      }
    }
  };
  if (std::ranges::any_of(outputs, &Tensor::count)) {
    const auto rows = double(op.shape(0)[-2]), columns = double(op.shape(0)[-1]);
    share_out(op.threads(), double(count) * (500 + rows * columns * (rows + 30)), count,
              [&](int64_t first, int64_t last) {
                for (int64_t member = first; member < last; ++member)
                  store(member, compute(member));
              });
  }
  for (int i = 0; i < op.output_count(); ++i) outputs[i] = as_dtype(outputs[i], op.out_dtype(i));
  return outputs;
}

Tensors for_each_matrix(const HostCall& op, absl::FunctionRef<Results(Dense a)> compute) {
  const Tensor matrices = as_dtype(op.in(0), c128);
  return for_each_member(op, product(op.shape(0).dims(), 0, op.rank(0) - 2),
                         [&](int64_t member) { return compute(member_of(matrices, member)); });
}

Dense as_matrix(Complex z) { return Dense::Constant(1, 1, z); }

Dense adjoint_if_asked(const HostCall& op, const Dense& a) {
  return op.attr<bool>("adjoint") ? Dense(a.adjoint()) : a;
}

Lu invertible_factors(const Dense& a) {
  Lu lu(a);
  require((lu.matrixLU().diagonal().array() != Complex(0)).all(), "the matrix is not invertible");
  return lu;
}

// The determinant as a number of magnitude one, or zero, and a logarithm.
std::pair<Complex, double> log_determinant(const Dense& a) {
  if (a.size() == 0) return {1, 0};
  const Lu lu(a);
  Complex sign = double(lu.permutationP().determinant());
  double logarithm = 0;
  for (const Complex pivot : lu.matrixLU().diagonal()) {
    sign *= pivot == 0.0 ? 0 : pivot / std::abs(pivot);
    logarithm += std::log(std::abs(pivot));
  }
  return {sign, logarithm};
}

// a -= x y^T, in real arithmetic, which is several times as fast as Eigen's.
void subtract_outer_product(Eigen::Ref<Dense> a, const Eigen::VectorXcd& x,
                            const Eigen::VectorXcd& y) {
  for (int64_t j = 0; j < a.cols(); ++j) {
    const double re = y[j].real(), im = y[j].imag();
    Complex* const column = a.col(j).data();
    for (int64_t i = 0; i < a.rows(); ++i)
      column[i] -=
          Complex(x[i].real() * re - x[i].imag() * im, x[i].real() * im + x[i].imag() * re);
  }
}

// The unitary I - tau v v', which takes a vector to a real multiple of the first axis.
struct Reflection {
  explicit Reflection(Eigen::VectorXcd x) : v(std::move(x)) {
    v.makeHouseholderInPlace(tau, length);
    v[0] = 1;
  }

  // These multiply the last rows of `a`, from `column` on.
  void apply(Dense& a, int64_t column) const { subtract(tau, a, column); }
  void undo(Dense& a) const { subtract(std::conj(tau), a, 0); }
  void subtract(Complex factor, Dense& a, int64_t column) const {
    auto part = a.bottomRightCorner(v.size(), a.cols() - column);
    const Eigen::VectorXcd shares = factor * (part.transpose() * v.conjugate());
    subtract_outer_product(part, v, shares);
  }

  Eigen::VectorXcd v;
  Complex tau;
  double length = 0;
};

// `corner` in an identity, and then the reflections undone.
Dense unreflected(const StoredReals& corner, const std::vector<Reflection>& reflections,
                  int64_t rows, int64_t columns) {
  Dense basis = Dense::Identity(rows, columns);
  if (columns == 0) return basis;
  basis.topLeftCorner(corner.rows(), corner.cols()) = corner.cast<Complex>();
  for (auto each = reflections.rbegin(); each != reflections.rend(); ++each) each->undo(basis);
  return basis;
}

// Of a matrix that is not wide. Reflections leave two real diagonals, which the real SVD takes.
Results tall_svd(Dense a, int64_t u_columns, int64_t v_columns) {
  const int64_t rows = a.rows(), size = a.cols();
  const double scale = size > 0 ? std::max(a.cwiseAbs().maxCoeff(), 1e-300) : 1;
  a *= 1 / scale;
  StoredReals band = StoredReals::Zero(size, size);
  std::vector<Reflection> left, right;
  for (int64_t k = 0; k < size; ++k) {
    left.emplace_back(a.col(k).tail(rows - k)).apply(a, k + 1);
    band(k, k) = left.back().length;
    if (k + 1 == size) break;
    const Reflection& across = right.emplace_back(a.row(k).tail(size - k - 1).adjoint());
    band(k, k + 1) = across.length;
    auto rest = a.bottomRightCorner(rows - k - 1, size - k - 1);
    const Eigen::VectorXcd shares = std::conj(across.tau) * (rest * across.v);
    subtract_outer_product(rest, shares, across.v.conjugate());
  }
  const int64_t vectors = v_columns > 0 ? size : 0;
  StoredReals values = StoredReals::Zero(1, size), u = StoredReals::Zero(size, vectors), v = u;
  const auto view = [](StoredReals& x) { return Matrix{x.data(), x.rows(), x.cols()}; };
  svd(view(band), view(values), view(u), view(v));
  return {(values * scale).cast<Complex>(), unreflected(u, left, rows, u_columns),
          unreflected(v, right, size, v_columns)};
}

}  // namespace

Tensors complex_solve(const HostCall& op) {
  if (op.out_shape().count() == 0) return {op.output()};
  const Shape batch = subrange(op.out_shape().dims(), 0, op.out_shape().rank() - 2);
  const auto members_of = [&](int input) {
    const Shape own = subrange(op.shape(input).dims(), 0, op.rank(input) - 2);
    return to_ints(math::broadcast_input(Tensor::of(first_axes(int(own.count())), own), batch));
  };
  const Tensor matrices = as_dtype(op.in(0), c128), sides = as_dtype(op.in(1), c128);
  const Dims matrix_for = members_of(0), side_for = members_of(1);
  return for_each_member(op, batch.count(), [&](int64_t member) -> Results {
    const Dense a = adjoint_if_asked(op, member_of(matrices, matrix_for[member]));
    Dense x = member_of(sides, side_for[member]);
    if (!op.node().op_name.ends_with("TriangularSolve")) return {invertible_factors(a).solve(x)};
    op.attr<bool>("lower") != op.attr<bool>("adjoint")
        ? a.triangularView<Eigen::Lower>().solveInPlace(x)
        : a.triangularView<Eigen::Upper>().solveInPlace(x);
    return {x};
  });
}

Tensors complex_inverse(const HostCall& op) {
  return for_each_matrix(op, [&](const Dense& a) -> Results {
    const Dense identity = Dense::Identity(a.rows(), a.cols());
    return {invertible_factors(adjoint_if_asked(op, a)).solve(identity)};
  });
}

Tensors complex_determinant(const HostCall& op) {
  return for_each_matrix(op, [](const Dense& a) -> Results {
    const auto [sign, logarithm] = log_determinant(a);
    return {as_matrix(sign * std::exp(logarithm))};
  });
}

Tensors complex_log_determinant(const HostCall& op) {
  return for_each_matrix(op, [](const Dense& a) -> Results {
    const auto [sign, logarithm] = log_determinant(a);
    return {as_matrix(sign), as_matrix(logarithm)};
  });
}

Tensors complex_lu(const HostCall& op) {
  return for_each_matrix(op, [](const Dense& a) -> Results {
    const Lu lu = invertible_factors(a);
    Dense rows(1, a.rows());
    for (int row = 0; row < a.rows(); ++row) rows(0, lu.permutationP().indices()[row]) = row;
    return {lu.matrixLU(), rows};
  });
}

Tensors complex_cholesky(const HostCall& op) {
  return for_each_matrix(op, [](const Dense& a) -> Results {
    const Eigen::LLT<Dense> factors(a);
    Dense lower = factors.matrixL();
    if (factors.info() != Eigen::Success)
      lower.triangularView<Eigen::Lower>().setConstant(not_a_number);
    return {lower};
  });
}

Tensors complex_qr(const HostCall& op) {
  const int64_t count = op.out_shape(0)[-1];
  return for_each_matrix(op, [&](const Dense& a) -> Results {
    Dense q = Dense::Identity(a.rows(), count);
    if (a.size() == 0) return {q, a};
    const Eigen::HouseholderQR<Dense> factors(a);
    q.applyOnTheLeft(factors.householderQ());
    return {q, factors.matrixQR().topRows(count).triangularView<Eigen::Upper>()};
  });
}

Tensors hermitian_eigen(const HostCall& op) {
  const bool has_vectors = op.attr<bool>("compute_v");
  return for_each_matrix(op, [&](Dense a) -> Results {
    a.triangularView<Eigen::StrictlyUpper>().setZero();
    a.diagonal().imag().setZero();
    if (!a.allFinite()) return {};
    const Eigen::SelfAdjointEigenSolver<Dense> solver(
        a, has_vectors ? Eigen::ComputeEigenvectors : Eigen::EigenvaluesOnly);
    if (solver.info() != Eigen::Success) return {};
    return {solver.eigenvalues().cast<Complex>(), has_vectors ? solver.eigenvectors() : Dense()};
  });
}

Tensors complex_svd(const HostCall& op) {
  return for_each_matrix(op, [&](const Dense& a) -> Results {
    if (!a.allFinite()) return {};
    const int64_t u_columns = op.out_shape(1)[-1], v_columns = op.out_shape(2)[-1];
    if (a.rows() >= a.cols()) return tall_svd(a, u_columns, v_columns);
    Results results = tall_svd(a.adjoint(), v_columns, u_columns);
    results[1].swap(results[2]);
    return results;
  });
}

Tensors general_eigen(const HostCall& op) {
  const bool has_vectors = op.attr<bool>("compute_v");
  return for_each_matrix(op, [&](const Dense& a) -> Results {
    if (!a.allFinite()) return {};
    const Eigen::ComplexEigenSolver<Dense> solver(a, has_vectors);
    if (solver.info() != Eigen::Success) return {};
    return {solver.eigenvalues(), has_vectors ? solver.eigenvectors() : Dense()};
  });
}

}  // namespace weft::linalg
