// Each Eigen type and expression costs seconds to compile, so all of this uses one matrix type.

#include "ops/linalg/dense.h"

#include <algorithm>
#include <cmath>
#include <initializer_list>

// A host op runs on its caller's thread.
#define EIGEN_DONT_PARALLELIZE
// Keeps the linker from mixing these templates with those of a program that builds Eigen for
// another instruction set, and so with another alignment.
#define Eigen weft_eigen
#include <Eigen/Eigenvalues>
#include <Eigen/QR>
#include <Eigen/SVD>

namespace weft::linalg {
namespace {

using Dense = Eigen::MatrixXd;
using Eigen::Index;

Dense load(Matrix from, bool transposed = false) {
  Dense to(transposed ? from.columns : from.rows, transposed ? from.rows : from.columns);
  for (Index i = 0; i < from.rows; ++i) {
    for (Index j = 0; j < from.columns; ++j) {
      (transposed ? to(j, i) : to(i, j)) = from.elements[i * from.columns + j];
    }
  }
  return to;
}

enum class Part { all, lower, upper };

// Fills `to` from the top left corner of `from`, with zeros outside `part`.
void store(const Dense& from, Matrix to, Part part = Part::all) {
  for (Index i = 0; i < to.rows; ++i) {
    for (Index j = 0; j < to.columns; ++j) {
      const bool is_inside = part == Part::all || (part == Part::lower ? i >= j : i <= j);
      to.elements[i * to.columns + j] = is_inside ? from(i, j) : 0;
    }
  }
}

bool is_finite(Matrix a, Part part) {
  for (Index i = 0; i < a.rows; ++i) {
    const double* row = a.elements + i * a.columns;
    const Index length = part == Part::lower ? i + 1 : a.columns;
    if (!std::all_of(row, row + length, [](double x) { return std::isfinite(x); })) return false;
  }
  return true;
}

void fill_with_nan(std::initializer_list<Matrix> matrices) {
  for (const Matrix& matrix : matrices) std::fill_n(matrix.elements, matrix.count(), NAN);
}

// The first `columns` columns of the identity, with `corner` at the top left.
Dense bordered(const Dense& corner, Index rows, Index columns) {
  Dense result = Dense::Identity(rows, columns);
  for (Index j = 0; j < corner.cols(); ++j) {
    std::copy_n(&corner(0, j), corner.rows(), &result(0, j));
  }
  return result;
}

// Q times `x`.
Dense reflected(const Eigen::HouseholderQR<Dense>& factors, Dense x) {
  factors.householderQ().applyThisOnTheLeft(x);
  return x;
}

// Eigen 3.4's divide and conquer fails on a few matrices with many equal values.
bool holds_for(const Dense& a, const Eigen::BDCSVD<Dense>& solver) {
  constexpr double tolerance = 1e-12;
  const Eigen::VectorXd& values = solver.singularValues();
  const double norm = a.norm();
  if (solver.info() != Eigen::Success || !(std::abs(values.norm() - norm) <= tolerance * norm))
    return false;
  if (!solver.computeU()) return true;
  const Eigen::VectorXd probe = Eigen::VectorXd::LinSpaced(a.cols(), 1, 2).normalized();
  const Eigen::VectorXd scaled = values.cwiseProduct(probe), right = solver.matrixV() * probe;
  return std::abs(right.norm() - 1) <= tolerance &&
         (a * right - solver.matrixU() * scaled).norm() <= tolerance * norm;
}

}  // namespace

void qr(Matrix a, Matrix q, Matrix r) {
  const Dense identity = bordered({}, q.rows, q.columns);
  if (a.count() == 0) return store(identity, q);
  const Eigen::HouseholderQR<Dense> factors(load(a));
  store(reflected(factors, identity), q);
  store(factors.matrixQR(), r, Part::upper);
}

void symmetric_eigen(Matrix a, Matrix values, Matrix vectors) {
  if (a.count() == 0) return;
  if (!is_finite(a, Part::lower)) return fill_with_nan({values, vectors});
  const bool has_vectors = vectors.count() > 0;
  const Eigen::SelfAdjointEigenSolver<Dense> solver(
      load(a), has_vectors ? Eigen::ComputeEigenvectors : Eigen::EigenvaluesOnly);
  if (solver.info() != Eigen::Success) return fill_with_nan({values, vectors});
  std::copy_n(solver.eigenvalues().data(), values.count(), values.elements);
  if (has_vectors) store(solver.eigenvectors(), vectors);
}

// On the square R of a QR factorisation, of the transpose if `a` is wide.
void svd(Matrix a, Matrix values, Matrix u, Matrix v) {
  if (!is_finite(a, Part::all)) return fill_with_nan({values, u, v});
  const bool is_wide = a.rows < a.columns;
  if (is_wide) std::swap(u, v);
  if (a.count() == 0) return store(bordered({}, u.rows, u.columns), u);

  // Scaled, so that the reflections' sums of squares neither overflow nor vanish.
  Dense tall = load(a, is_wide);
  const double greatest = tall.cwiseAbs().maxCoeff();
  const double scale = greatest > 0 ? greatest : 1;
  tall /= scale;
  const Eigen::HouseholderQR<Dense> factors(tall);
  Dense square = Dense::Zero(tall.cols(), tall.cols());
  for (Index j = 0; j < square.cols(); ++j) {
    std::copy_n(&factors.matrixQR()(0, j), j + 1, &square(0, j));
  }

  const bool has_vectors = u.count() > 0;
  const unsigned wanted = has_vectors ? Eigen::ComputeFullU | Eigen::ComputeFullV : 0;
  const auto give = [&](const auto& solver) {
    for (Index i = 0; i < values.count(); ++i)
      values.elements[i] = solver.singularValues()[i] * scale;
    if (!has_vectors) return;
    store(reflected(factors, bordered(solver.matrixU(), u.rows, u.columns)), u);
    store(solver.matrixV(), v);
  };
  const Eigen::BDCSVD<Dense> divided(square, wanted);
  holds_for(square, divided) ? give(divided) : give(Eigen::JacobiSVD<Dense>(square, wanted));
}

}  // namespace weft::linalg
