#pragma once

// The special functions that no device has. Each gives NaN outside its domain.

namespace weft::math::special {

double polygamma(double order, double x);
// Hurwitz's.
double zeta(double x, double q);
// The regularised incomplete gamma functions, and the lower one's derivative by `a`.
double igamma(double a, double x);
double igammac(double a, double x);
double igamma_by_a(double a, double x);
// The regularised incomplete beta function.
double betainc(double a, double b, double x);
// Modified Bessel functions of the first kind, times exp(-|x|).
double bessel_i0e(double x);
double bessel_i1e(double x);

}  // namespace weft::math::special
