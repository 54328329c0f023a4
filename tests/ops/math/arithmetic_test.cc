#include "ops/math/rows.h"

namespace weft::testing {
namespace {

Tensor longs(const Dims& elements) { return Tensor::of(elements); }

// Large enough that products overflow 8 bits.
Sample integer_pairs() {
  return {{uniform({2, 19}, 1, 100), uniform({19}, 1, 99)}, {}, {}, integers};
}

Sample signed_pairs() {
  return {{values({-7, -6, 0, 6, 7}, {5, 1}), values({-3, -1, 2, 9})}, {}, {}, signed_integers};
}

Sample signed_values() { return {{values({-11, -1, 0, 1, 7})}, {}, {}, signed_integers}; }

double greater(double x, double y) { return std::isnan(x) || x > y ? x : y; }
double lesser(double x, double y) { return std::isnan(x) || x < y ? x : y; }

OpCase rejecting(OpCase row, std::vector<Reject> rejects) {
  row.rejects = std::move(rejects);
  return row;
}

// Integers are divided by `whole`.
std::vector<OpCase> division(const char* op, double (*function)(double, double),
                             double (*whole)(double, double), std::int64_t lowest_by_minus_one) {
  const Sample mixed_signs = {{values({-7.5, 7.25}, {2, 1}), values({-2, 4})}};
  const Sample overflow = gives({ints({INT32_MIN}), integer(-1)}, {ints({lowest_by_minus_one})});
  return {binary(op, function, 0.5, 4, {mixed_signs}),
          {.op = op,
           .reference = each(whole),
           .samples = {integer_pairs(), signed_pairs(), overflow},
           .rejects = {{{ints({1, 2}), ints({1, 0})}, {}, "division by zero"}}}};
}

double quotient(double x, double y) { return x / y; }
double truncated(double x, double y) { return std::trunc(x / y); }
double floored(double x, double y) { return std::floor(x / y); }
double truncated_rest(double x, double y) { return std::fmod(x, y); }
double floored_rest(double x, double y) {
  const double rest = std::fmod(x, y);
  return rest * y < 0 ? rest + y : rest;
}

OpCase sum_of_three(const char* op, const Attrs& attrs) {
  return {
      .op = op,
      .dtypes = {f32, f64, f16, i32, u8},
      .reference = each([](double x, double y, double z) { return x + y + z; }),
      .samples = {{{uniform({2, 9}, 0, 9), uniform({2, 9}, 0, 90), uniform({2, 9}, 1, 5)}, attrs},
                  {{uniform({2, 9}, 0, 9)}, attrs, {uniform({2, 9}, 0, 9)}}},
      .rejects = {{{uniform({2, 9}), uniform({9})}, attrs, "must have the same shape"}},
  };
}

OpCase reciprocal_gradient(const char* op) {
  return {.op = op,
          .reference = each([](double y, double dy) { return -dy * y * y; }),
          .samples = {{{uniform({2, 9}), uniform({2, 9}, -1, 1)}}}};
}

const OpCases sums_and_products([] {
  const auto plus = [](double x, double y) { return x + y; };
  const std::vector<Sample> whole = {integer_pairs(), signed_pairs()};
  return std::vector<OpCase>{
      binary("Add", plus, -3, 3,
             {integer_pairs(), gives({strings({"a", ""}).reshaped({2, 1}), strings({"x", "yz"})},
                                     {strings({"ax", "ayz", "x", "yz"}).reshaped({2, 2})})}),
      rejecting(binary("AddV2", plus, -3, 3,
                       {integer_pairs(), gives({longs({(1L << 60) + 1, INT64_MAX}), longs({1})},
                                               {longs({(1L << 60) + 2, INT64_MIN})})}),
                {{{uniform({2, 3}), uniform({4})}, {}, "broadcast"},
                 {{uniform({2}), ints({1, 2})}, {}, "y must be f64, got i32"}}),
      sum_of_three("AddN", {}),
      sum_of_three("AccumulateNV2", {{"shape", Shape{2, 9}}}),
      binary(
          "Sub", [](double x, double y) { return x - y; }, -3, 3, whole),
      binary(
          "Mul", [](double x, double y) { return x * y; }, -3, 3, whole),
      binary("MulNoNan", [](double x, double y) { return y == 0 ? 0 : x * y; }),
      binary("SquaredDifference", [](double x, double y) { return (x - y) * (x - y); }, -3, 3,
             {signed_pairs()}),
      binary("Maximum", greater, -3, 3, whole),
      binary("Minimum", lesser, -3, 3, whole),
      unary("Neg", [](double x) { return -x; }, -3, 3, {signed_values()}),
      unary("Abs", std::fabs, -3, 3, {signed_values()}),
      unary("Sign", [](double x) { return x > 0   ? 1
                                          : x < 0 ? -1
                                                  : x; }, -3, 3, {signed_values()}),
      {
          .op = "ClipByValue",
          .dtypes = {f32, f64, f16, i32},
          .reference =
              each([](double x, double low, double high) { return greater(lesser(x, high), low); }),
          .samples = {{{uniform({3, 8}, -4, 4), real(-1), real(2)}},
                      {{uniform({9}, -4, 4), uniform({9}, -3, 0), uniform({9}, 0, 3)}},
                      {{uniform({8}, -4, 4), real(1), real(-1)}},
                      values_only({special_floats(), real(0), real(0.75)}, {f32})},
          .rejects = {{{uniform({2, 3}), uniform({3}), real(1)}, {}, "must be a scalar or have"}},
      },
  };
});

const OpCases quotients([] {
  const auto inverse = [](double x) { return 1 / x; };
  const Sample whole = gives({values({-2, -1, 1, 3})}, {values({0, -1, 1, 0})}, {i32, i64});
  std::vector<OpCase> rows = {
      binary(
          "DivNoNan", [](double x, double y) { return y == 0 ? 0 : x / y; }, 0.5, 4),
      binary(
          "Xdivy", [](double x, double y) { return x == 0 ? 0 : x / y; }, 0.5, 4),
      rejecting(unary("Reciprocal", inverse, 0.3, 4, {whole}),
                {{{ints({0})}, {}, "division by zero"}}),
      unary("Inv", inverse, -4, -0.3),
      reciprocal_gradient("ReciprocalGrad"),
      reciprocal_gradient("InvGrad"),
  };
  for (const auto& more : {division("Div", quotient, truncated, INT32_MIN),
                           division("RealDiv", quotient, truncated, INT32_MIN),
                           division("TruncateDiv", truncated, truncated, INT32_MIN),
                           division("FloorDiv", floored, floored, INT32_MIN),
                           division("Mod", truncated_rest, truncated_rest, 0),
                           division("TruncateMod", truncated_rest, truncated_rest, 0),
                           division("FloorMod", floored_rest, floored_rest, 0)}) {
    rows.insert(rows.end(), more.begin(), more.end());
  }
  return rows;
});

}  // namespace
}  // namespace weft::testing
