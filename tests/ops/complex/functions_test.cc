// Functions of single complex numbers, against those of the standard library.

#include <cmath>
#include <numbers>

#include "ops/complex/numbers.h"

namespace weft::testing {
namespace {

using std::numbers::pi;
using Z = Complex;

constexpr double infinity = INFINITY;

Reference of_each(std::function<Z(Z)> function) {
  return [=](const Tensors& in, const Attrs&) -> Tensors {
    return {tabulate_complex(in[0].shape(),
                             [&](const Dims& i) { return function(complex_at(in[0], i)); })};
  };
}

// The first input has the result's shape.
Reference of_both(std::function<Z(Z, Z)> function) {
  return [=](const Tensors& in, const Attrs&) -> Tensors {
    return {tabulate_complex(in[0].shape(), [&](const Dims& i) {
      return function(complex_at(in[0], i), complex_at(in[1], i));
    })};
  };
}

Sample exactly(std::vector<Input> inputs, Tensor expected = {}) {
  return {.inputs = std::move(inputs),
          .expected = expected ? Tensors{expected} : Tensors{},
          .differentiate = false};
}

OpCase unary(const char* op, std::function<Z(Z)> function, const std::vector<Z>& edges = {}) {
  return {op,
          part_types,
          of_each(std::move(function)),
          {{{scattered({3, 13})}}, exactly({numbers(edges)})}};
}

OpCase binary(const char* op, std::function<Z(Z, Z)> function, std::vector<Sample> more = {}) {
  more.push_back({{scattered({3, 7}), scattered({7}, 1.5)}});
  return {op, part_types, of_both(std::move(function)), more};
}

OpCase slope(const char* op, std::function<Z(Z)> of_result) {
  return {op,
          part_types,
          of_both([=](Z y, Z dy) { return dy * std::conj(of_result(y)); }),
          {{{scattered({11}), scattered({11}, 1)}}}};
}

OpCase to_real(const char* op, std::function<Z(Z)> function, const std::vector<Z>& edges = {}) {
  OpCase row = unary(op, std::move(function), edges);
  row.samples = in_both_widths(row.samples, {{"Tout", f64}});
  row.rejects = {{.inputs = {values({1})}, .message = "must be complex_types, got f64"}};
  return row;
}

const OpCases parts([] {
  const Tensor z = numbers({{1.5, -2}, {0, 3}, {-2.5, 0}});
  return std::vector<OpCase>{
      {"Complex", part_types, of_both([](Z re, Z im) { return Z(re.real(), im.real()); }),
       in_both_widths({{{uniform({2, 5}), uniform({5})}}, {{uniform({0, 2}), real(1)}}},
                      {{"Tout", c128}})},
      to_real("Real", [](Z x) { return x.real(); }),
      to_real("Imag", [](Z x) { return x.imag(); }),
      to_real("Angle", [](Z x) { return std::arg(x); }, {0, {-1, 0.0}, {-1, -0.0}}),
      to_real("ComplexAbs", [](Z x) { return std::abs(x); }, {0, {3e30, -4e30}, {infinity, 1}}),
      unary("Conj", [](Z x) { return std::conj(x); }),
      {.op = "Cast",
       .dtypes = part_types,
       .samples = {{{z}, {{"DstT", f64}}, {values({1.5, 0, -2.5})}},
                   {{z}, {{"DstT", i32}}, {ints({1, 0, -2})}},
                   {{z}, {{"DstT", c64}, {"Truncate", true}}, {z}, {}, false},
                   {{z}, {{"DstT", c128}}, {z}},
                   {{values({1, -2})}, {{"DstT", c128}}, {numbers({1, -2})}}}},
      {.op = "Bitcast",
       .dtypes = {f64},
       .samples = {{{z}, {{"type", f64}}, {real_view(z)}},
                   {{real_view(z)}, {{"type", c128}}, {z}}}},
      {.op = "Less", .rejects = {{.inputs = {z, z}, .message = "got c128"}}},
      {.op = "Maximum", .rejects = {{.inputs = {z, z}, .message = "got c128"}}},
  };
});

const OpCases arithmetic([] {
  const Tensor zero = numbers({0}), one_each = numbers({{1, 1}});
  const std::vector<Sample> extremes = {
      exactly({numbers({{3e30, 4e30}, {1e-30, 2e-30}}), numbers({{-1e30, 2e30}, {3e-30, 0}})}),
      exactly({one_each, numbers({infinity})}, zero)};
  const Tensor equals = numbers({{1, 2}, {1, 3}, {0, 2}});
  return std::vector<OpCase>{
      binary("Add", std::plus()),
      binary("AddV2", std::plus()),
      binary("Sub", std::minus()),
      binary("Mul", std::multiplies()),
      binary("MulNoNan", std::multiplies(), {exactly({numbers({NAN}), zero}, zero)}),
      binary("Div", std::divides()),
      binary("RealDiv", std::divides(), extremes),
      binary("DivNoNan", std::divides(), {exactly({one_each, zero}, zero)}),
      binary("Xdivy", std::divides(), {exactly({zero, zero}, zero)}),
      binary("Xlogy", [](Z x, Z y) { return x * std::log(y); }, {exactly({zero, zero}, zero)}),
      binary("Xlog1py", [](Z x, Z y) { return x * std::log(1.0 + y); }),
      binary("SquaredDifference", [](Z x, Z y) { return std::norm(x - y); }),
      binary("Pow", [](Z x, Z y) { return std::pow(x, y); },
             {exactly({numbers({0, 0}), numbers({0, 2})}, numbers({1, 0})),
              {{scattered({5}), numbers({-3})}},
              {{scattered({5}), numbers({0.5})}},
              {{scattered({5}), numbers({{2, 1}})}}}),
      binary("BiasAdd", std::plus()),
      {"AddN", part_types, of_both(std::plus()), {{{scattered({4}), scattered({4}, 1)}}}},
      {"Equal",
       part_types,
       {},
       {exactly({equals, numbers({{1, 2}})}, bools({true, false, false}))}},
      {"NotEqual",
       part_types,
       {},
       {exactly({equals, numbers({{1, 2}})}, bools({false, true, true}))}},
      unary("Neg", std::negate()),
      unary("Square", [](Z x) { return x * x; }),
      unary("Reciprocal", [](Z x) { return 1.0 / x; }),
      unary("Sign", [](Z x) { return x == 0.0 ? x : x / std::abs(x); }, {0, {1e30, 1e30}}),
      slope("ReciprocalGrad", [](Z y) { return -y * y; }),
      slope("SqrtGrad", [](Z y) { return 0.5 / y; }),
      slope("RsqrtGrad", [](Z y) { return -0.5 * y * y * y; }),
      slope("SigmoidGrad", [](Z y) { return y * (1.0 - y); }),
      slope("TanhGrad", [](Z y) { return 1.0 - y * y; }),
  };
});

const OpCases functions([] {
  // Both sides of each branch cut.
  const std::vector<Z> real_axis = {{-4, 0.0}, {-4, -0.0}, {3, 0.0}, {3, -0.0}, {0.5, 0}};
  const std::vector<Z> imaginary_axis = {{0.0, 3}, {-0.0, 3}, {0.0, -3}, {-0.0, -3}, 0};
  return std::vector<OpCase>{
      unary("Sqrt", [](Z x) { return std::sqrt(x); },
            {0, {-4, 0.0}, {-4, -0.0}, {3e38, 1e38}, {1, infinity}, {-infinity, 1}}),
      unary(
          "Rsqrt", [](Z x) { return 1.0 / std::sqrt(x); }, real_axis),
      unary("Exp", [](Z x) { return std::exp(x); }, {{0, pi}, -infinity, infinity}),
      unary("Expm1", [](Z x) { return std::exp(x) - 1.0; }),
      unary("Log", [](Z x) { return std::log(x); }, {0, {-1, 0.0}, {-1, -0.0}, {1e30, 1e30}}),
      unary(
          "Log1p", [](Z x) { return std::log(1.0 + x); }, real_axis),
      unary("Sigmoid", [](Z x) { return 1.0 / (1.0 + std::exp(-x)); }, {{200, 1}, {-200, 1}}),
      unary("Sin", [](Z x) { return std::sin(x); }),
      unary("Cos", [](Z x) { return std::cos(x); }),
      unary("Tan", [](Z x) { return std::tan(x); }, {{1, 500}}),
      unary("Sinh", [](Z x) { return std::sinh(x); }),
      unary("Cosh", [](Z x) { return std::cosh(x); }),
      unary("Tanh", [](Z x) { return std::tanh(x); }, {{500, 1}, {-infinity, 1}}),
      unary(
          "Asin", [](Z x) { return std::asin(x); }, real_axis),
      unary(
          "Acos", [](Z x) { return std::acos(x); }, real_axis),
      unary(
          "Atan", [](Z x) { return std::atan(x); }, imaginary_axis),
      unary(
          "Asinh", [](Z x) { return std::asinh(x); }, imaginary_axis),
      unary(
          "Acosh", [](Z x) { return std::acosh(x); }, real_axis),
      unary(
          "Atanh", [](Z x) { return std::atanh(x); }, real_axis),
  };
});

}  // namespace
}  // namespace weft::testing
