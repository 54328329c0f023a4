#include "ops/math/special_functions.h"

#include <cmath>
#include <unsupported/Eigen/SpecialFunctions>

namespace weft::math::special {

double zeta(double x, double q) {
  // At a pole of odd order, the two sides disagree.
  if (x > 1 && q <= 0 && q == std::floor(q)) return std::fmod(x, 2) == 0 ? INFINITY : NAN;
  if (q > 0 || x <= 1 || x != std::floor(x) || q > -100) return Eigen::numext::zeta(x, q);
  // Eigen would add the terms up to zero one by one. They are a difference of two other series.
  const double fraction = q - std::floor(q);
  const double terms = Eigen::numext::zeta(x, 1 - fraction) - Eigen::numext::zeta(x, 1 - q);
  return Eigen::numext::zeta(x, fraction) + std::pow(-1, x) * terms;
}

double polygamma(double order, double x) {
  if (order == 0) return Eigen::numext::digamma(x);
  if (order < 0 || order != std::floor(order)) return NAN;
  return std::pow(-1, order + 1) * std::tgamma(order + 1) * zeta(order + 1, x);
}

double igamma(double a, double x) { return Eigen::numext::igamma(a, x); }
double igammac(double a, double x) { return Eigen::numext::igammac(a, x); }
double igamma_by_a(double a, double x) { return Eigen::numext::igamma_der_a(a, x); }
double betainc(double a, double b, double x) { return Eigen::numext::betainc(a, b, x); }
double bessel_i0e(double x) { return Eigen::numext::bessel_i0e(x); }
double bessel_i1e(double x) { return Eigen::numext::bessel_i1e(x); }

}  // namespace weft::math::special
