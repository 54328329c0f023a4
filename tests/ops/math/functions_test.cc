// Powers, logarithms, and circular, hyperbolic and special functions.

#include <numbers>

#include "ops/math/rows.h"

namespace weft::testing {
namespace {

using std::numbers::pi;

// An op that takes a function's result and that result's gradient.
OpCase backward(const char* op, double (*slope)(double y)) {
  return {.op = op,
          .reference = each([=](double y, double dy) { return dy * slope(y); }),
          .samples = {{{uniform({2, 19}, 0.2, 0.9), uniform({2, 19})}}},
          .rejects = {{{uniform({2, 3}), uniform({3})}, {}, "must have the same shape"}}};
}

std::vector<Sample> power_samples() {
  std::vector<Sample> samples = {
      {{values({-3, -1, 0, 2, 3}, {5, 1}), values({0, 1, 2, 3})}, {}, {}, signed_integers},
      gives({Tensor::of(Dims{3, -3}), Tensor::of(Dims{39})},
            {Tensor::of(Dims{4052555153018976267, -4052555153018976267})}),
  };
  // A constant exponent takes short cuts.
  for (const double exponent : {-3.0, -1.0, -0.5, 0.0, 0.5, 1.0, 2.0, 7.0, 9.0, 2.5}) {
    const Tensor bases = values({-inf, -2.5, -0.0, 0, 0.3, 1.7, inf, not_a_number});
    samples.push_back(values_only({bases, values({exponent}, {1, 1})}, {f32, f64}));
  }
  samples.push_back({{values({-1.5, 0, 2}), fixed(real(3))}, {}, {}, {f64}});
  return samples;
}

const OpCases elementary([] {
  const Sample large = values_only({values({-1e4, -200, -88, -30, 30, 88, 200, 1e4})}, {f32, f64});
  return std::vector<OpCase>{
      binary("Pow", std::pow, 0.3, 2.5, power_samples()),
      {.op = "Pow", .rejects = {{{ints({2, 2}), ints({1, -3})}, {}, "negative power -3"}}},
      unary("Square", [](double x) { return x * x; }, -3, 3,
            {{{values({0, 3, 20, 127})}, {}, {}, integers}}),
      unary("Sqrt", std::sqrt, 0.1, 9),
      unary(
          "Rsqrt", [](double x) { return 1 / std::sqrt(x); }, 0.1, 9),
      unary("Exp", std::exp, -5, 5, {large}),
      unary("Expm1", std::expm1, -5, 5, {large}),
      unary("Log", std::log, 0.1, 9, {values_only({values({1e-37, 1e-20, 1e30})}, {f32, f64})}),
      unary("Log1p", std::log1p, -0.9, 9),
      unary("Sigmoid", [](double x) { return 1 / (1 + std::exp(-x)); }, -8, 8, {large}),
      binary(
          "Xlogy", [](double x, double y) { return x == 0 ? 0 : x * std::log(y); }, 0.3, 3),
      binary(
          "Xlog1py", [](double x, double y) { return x == 0 ? 0 : x * std::log1p(y); }, 0.3, 3),
      unary("Sin", std::sin, -7, 7, {large}),
      unary("Cos", std::cos, -7, 7, {large}),
      unary("Tan", std::tan, -1.4, 1.4, {large}),
      unary("Asin", std::asin, -0.95, 0.95),
      unary("Acos", std::acos, -0.95, 0.95),
      unary("Atan", std::atan, -5, 5, {large}),
      binary("Atan2", std::atan2),
      unary("Sinh", std::sinh, -4, 4, {large}),
      unary("Cosh", std::cosh, -4, 4, {large}),
      unary("Tanh", std::tanh, -4, 4, {large}),
      unary("Asinh", std::asinh, -9, 9, {large}),
      unary("Acosh", std::acosh, 1.1, 9, {large}),
      unary("Atanh", std::atanh, -0.95, 0.95),
      backward("SqrtGrad", [](double y) { return 0.5 / y; }),
      backward("RsqrtGrad", [](double y) { return -0.5 * std::pow(y, 3); }),
      backward("SigmoidGrad", [](double y) { return y - y * y; }),
      backward("TanhGrad", [](double y) { return 1 - y * y; }),
  };
});

// The special functions' references are slow, plain forms of their definitions.

// Where an increasing function on [-9, 9] reaches `y`.
double bisect(double (*function)(double), double y) {
  double x = 0;
  for (double step = 4.5; step > 1e-14; step /= 2) x += function(x) < y ? step : -step;
  return x;
}

// The tanh-sinh rule, which a singularity at zero does not disturb.
double integral_from_zero(const std::function<double(double)>& function, double end) {
  constexpr double step = 1.0 / 32;
  double total = 0;
  for (double t = -4.5; t <= 4.5; t += step) {
    const double u = pi / 2 * std::sinh(t);
    total += function(end / (1 + std::exp(-2 * u))) * std::cosh(t) / std::pow(std::cosh(u), 2);
  }
  return total * step * end * pi / 4;
}

double slope_at(const std::function<double(double)>& f, double x) {
  constexpr double h = 1e-3;
  return (8 * (f(x + h) - f(x - h)) - (f(x + 2 * h) - f(x - 2 * h))) / (12 * h);
}

// The first terms, and Euler and Maclaurin's estimate of the others.
double zeta(double x, double q) {
  double total = 0;
  for (; q < 2000; ++q) total += std::pow(q, -x);
  return total + std::pow(q, 1 - x) / (x - 1) + std::pow(q, -x) * (0.5 + x / (12 * q));
}

double igamma(double a, double x) {
  return integral_from_zero([=](double t) { return std::pow(t, a - 1) * std::exp(-t); }, x) /
         std::tgamma(a);
}

double betainc(double a, double b, double x) {
  const auto density = [=](double t) { return std::pow(t, a - 1) * std::pow(1 - t, b - 1); };
  return integral_from_zero(density, x) * std::tgamma(a + b) / std::tgamma(a) / std::tgamma(b);
}

template <int order>
double scaled_bessel(double x) {
  const auto wave = [=](double t) { return std::exp(x * std::cos(t)) * std::cos(order * t); };
  return integral_from_zero(wave, pi) / pi * std::exp(-std::abs(x));
}

// The inputs that have no gradient, or no second one, are held still in the second sample.
OpCase special(const char* op, Reference reference, const Tensors& parameters, const Tensor& x) {
  Sample all = values_only({parameters.begin(), parameters.end()});
  Sample held = {.dtypes = {f64}};
  for (const Tensor& parameter : parameters) held.inputs.push_back(fixed(parameter));
  all.inputs.push_back(x);
  held.inputs.push_back(x);
  return {.op = op, .reference = std::move(reference), .samples = {all, held}};
}

const OpCases special_functions([] {
  const Tensor shapes = values({0.75, 1, 2.5, 6}, {4, 1});
  const Tensor positive = uniform({7}, 0.3, 8);
  return std::vector<OpCase>{
      unary("Erf", std::erf),
      unary("Erfc", std::erfc),
      unary("Lgamma", std::lgamma, 0.2, 9, {{{values({-2.5, -0.25})}}}),
      {
          .op = "Erfinv",
          .reference = each([](double y) { return bisect(std::erf, y); }),
          .samples = {{{uniform({23}, -0.97, 0.97)}},
                      gives({values({-1, 1, 2})}, {values({-inf, inf, not_a_number})})},
      },
      {
          .op = "Ndtri",
          .reference = each([](double p) {
            return bisect([](double x) { return std::erfc(-x / std::sqrt(2)) / 2; }, p);
          }),
          .samples = {{{uniform({23}, 0.02, 0.98)}},
                      gives({values({0, 1, -1})}, {values({-inf, inf, not_a_number})})},
      },
      {
          .op = "Digamma",
          .reference =
              each([](double x) { return slope_at([](double t) { return std::lgamma(t); }, x); }),
          .samples = {{{uniform({23}, 0.4, 20)}}, {{values({-1.5, -0.375, -20.25, 1000})}}},
      },
      special("Polygamma", each([](double n, double x) {
                return std::pow(-1, n + 1) * std::tgamma(n + 1) * zeta(n + 1, x);
              }),
              {values({1, 2, 3}, {3, 1})}, positive),
      special("Zeta", each(zeta), {values({1.5, 2, 3.25}, {3, 1})}, positive),
      special("Zeta", each(zeta), {values({2, 3}, {2, 1})}, values({-200.25, -2.75})),
      special("Igamma", each(igamma), {shapes}, positive),
      special("Igammac", each([](double a, double x) { return 1 - igamma(a, x); }), {shapes},
              positive),
      special("IgammaGradA", each([](double a, double x) {
                return slope_at([=](double t) { return igamma(t, x); }, a);
              }),
              {shapes}, positive),
      special("Betainc", each(betainc), {uniform({7}, 0.7, 5), real(2.5)}, uniform({7}, 0.1, 0.9)),
      {
          .op = "BesselI0e",
          .reference = each(scaled_bessel<0>),
          .samples = {{{uniform({24}, -12, 12)}}},
      },
      {
          .op = "BesselI1e",
          .reference = each(scaled_bessel<1>),
          .samples = {{{uniform({24}, -12, 12)}}},
      },
  };
});

}  // namespace
}  // namespace weft::testing
