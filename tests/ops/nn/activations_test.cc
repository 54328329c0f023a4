#include <cmath>

#include "ops/nn/reference_kit.h"

namespace weft::testing {
namespace {

constexpr double selu_alpha = 1.6732632423543772, selu_lambda = 1.0507009873554805;

OpCase activation(const char* op, std::function<double(double)> function) {
  return {
      .op = op,
      .dtypes = {f32, f64, f16, bf16},
      .reference = each(function),
      .samples = {{{uniform({3, 67}, -8, 8)}},
                  {{uniform({0, 4})}},
                  {{real(-0.5)}},
                  {.inputs = {values({-100, 0, 100, NAN})}, .differentiate = false}},
  };
}

// An op that multiplies its first input by `slope` of its second.
OpCase backward(const char* op, std::function<double(double)> slope) {
  return {
      .op = op,
      .reference = each([=](double dy, double x) { return dy * slope(x); }),
      .samples = {{{uniform({2, 20}), uniform({2, 20}, -1, 7)}},
                  {.inputs = {values({2, 3}), values({0, 6})}, .differentiate = false}},
      .rejects = {{.inputs = {uniform({2}), uniform({3})}, .message = "same shape"}},
  };
}

const OpCases cases([] {
  return std::vector<OpCase>{
      activation("Relu", [](double x) { return x < 0 ? 0 : x; }),
      activation("Relu6", [](double x) { return std::clamp(x, 0.0, 6.0); }),
      activation("LeakyRelu", [](double x) { return x > 0 ? x : double{0.2F} * x; }),
      activation("Elu", [](double x) { return x > 0 ? x : std::exp(x) - 1; }),
      activation("Selu",
                 [](double x) { return selu_lambda * (x > 0 ? x : selu_alpha * std::expm1(x)); }),
      activation("Softplus", [](double x) { return x > 40 ? x : std::log1p(std::exp(x)); }),
      activation("Softsign", [](double x) { return x / (1 + std::abs(x)); }),

      backward("ReluGrad", [](double x) { return x > 0; }),
      backward("Relu6Grad", [](double x) { return x > 0 && x < 6; }),
      backward("LeakyReluGrad", [](double x) { return x > 0 ? 1 : 0.2F; }),
      backward("EluGrad", [](double y) { return std::min(y, 0.0) + 1; }),
      backward("SeluGrad",
               [](double y) { return y < 0 ? y + selu_lambda * selu_alpha : selu_lambda; }),
      backward("SoftplusGrad", [](double x) { return 1 / (1 + std::exp(-x)); }),
      backward("SoftsignGrad", [](double x) { return std::pow(1 + std::abs(x), -2); }),

      {
          .op = "Relu",
          .dtypes = {i8, i32, i64},
          .samples = {{{values({-128, 0, 127})}, {}, {values({0, 0, 127})}}},
      },
      {
          .op = "Relu6",
          .dtypes = {u8, i32},
          .samples = {{{values({0, 5, 200})}, {}, {values({0, 5, 6})}}},
      },
      {
          .op = "LeakyRelu",
          .samples = {{{values({-2, 3})}, {{"alpha", 1.5}}, {values({-3, 3})}},
                      {{values({-2, 3})}, {{"alpha", -0.5}}, {values({1, 3})}}},
      },
      {
          .op = "Softplus",
          .rejects = {{.inputs = {ints({1, 2})}, .message = "must be float_types, got i32"}},
      },
  };
});

}  // namespace
}  // namespace weft::testing
