// Comparisons, choices, bits, rounding and casts.

#include <cstdint>

#include "ops/math/rows.h"

namespace weft::testing {
namespace {

OpCase comparison(const char* op, double (*holds)(double, double), std::vector<Sample> more = {}) {
  more.push_back({{values({0, 1, 100}, {3, 1}), values({1, 0, 127, 100})}, {}, {}, integers});
  more.push_back({{values({-5, 5}, {2, 1}), values({-6, -5, 5})}, {}, {}, signed_integers});
  // Neither fits an f64, and the second is negative if it is taken for signed.
  const auto pair = [](std::uint64_t a, std::uint64_t b) { return Tensor::of(std::vector{a, b}); };
  more.push_back(gives({pair(1UL << 60, 1UL << 63), pair((1UL << 60) + 1, 1)},
                       {values({holds(0, 1), holds(1, 0)})}));
  return binary(op, holds, -3, 3, std::move(more));
}

std::vector<Sample> equality_samples(bool if_equal) {
  const Attrs lenient = {{"incompatible_shape_error", false}};
  return {
      gives({bools({true, false}), bools({true})}, {bools({if_equal, !if_equal})}),
      gives({strings({"a", "ab", ""}), text("a")}, {bools({if_equal, !if_equal, !if_equal})}),
      gives({uniform({2}), uniform({3})}, {Tensor::scalar(!if_equal)}, {f32, DType::string},
            lenient),
      gives({ints({1, 2}), ints({1})}, {bools({if_equal, !if_equal})}, {}, lenient),
  };
}

const OpCases comparisons([] {
  const Reference choose = each([](double c, double t, double e) { return c != 0 ? t : e; });
  const std::vector<DType> chosen = {f32, f64, bf16, i8, i64, boolean, DType::string};
  return std::vector<OpCase>{
      comparison("Less", [](double x, double y) -> double { return x < y; }),
      comparison("LessEqual", [](double x, double y) -> double { return x <= y; }),
      comparison("Greater", [](double x, double y) -> double { return x > y; }),
      comparison("GreaterEqual", [](double x, double y) -> double { return x >= y; }),
      comparison(
          "Equal", [](double x, double y) -> double { return x == y; }, equality_samples(true)),
      comparison(
          "NotEqual", [](double x, double y) -> double { return x != y; }, equality_samples(false)),
      {.op = "Equal", .rejects = {{{uniform({2}), uniform({3})}, {}, "broadcast"}}},
      {
          .op = "ApproximateEqual",
          .samples = {gives({values({1, 1, inf}), values({1.25, 1.75, inf})},
                            {bools({true, false, false})}, {}, {{"tolerance", 0.5}})},
      },
      unary("IsNan", [](double x) -> double { return std::isnan(x); }),
      unary("IsInf", [](double x) -> double { return std::isinf(x); }),
      unary("IsFinite", [](double x) -> double { return std::isfinite(x); }),
      {
          .op = "Select",
          .dtypes = chosen,
          .reference = choose,
          .samples = {{{bools({true, false, true}), uniform({3}), uniform({3}, 3, 9)}},
                      {{Tensor::scalar(false), uniform({2, 3}), uniform({2, 3}, 3, 9)}},
                      {{bools({false, true}), values({1, 2, 3, 4}, {2, 2}),
                        values({5, 6, 7, 8}, {2, 2})},
                       {},
                       {values({5, 6, 3, 4}, {2, 2})}}},
          .rejects = {{{bools({true}), uniform({2}), uniform({2})}, {}, "condition must be"},
                      {{bools({true}), uniform({1}), uniform({2})}, {}, "the same shape"}},
      },
      {
          .op = "SelectV2",
          .dtypes = chosen,
          .reference = choose,
          .samples = {{{bools({true, false, true}), uniform({2, 1}), uniform({4, 1, 3}, 3, 9)}},
                      values_only({bools({true, false}), real(1), values({not_a_number, inf})},
                                  {f32})},
          .rejects = {{{bools({true, true}), uniform({3}), real(0)}, {}, "broadcast"}},
      },
  };
});

OpCase logical(const char* op, const std::vector<bool>& table) {
  const Tensor both = bools({false, true});
  return {.op = op,
          .samples = {gives({both.reshaped({2, 1}), both}, {bools(table).reshaped({2, 2})})}};
}

OpCase bitwise(const char* op, std::int64_t (*function)(std::int64_t, std::int64_t)) {
  return {op,
          integers,
          each([=](double x, double y) -> double {
            return static_cast<double>(function(std::int64_t(x), std::int64_t(y)));
          }),
          {{{uniform({3, 19}, 0, 127), uniform({19}, 0, 7)}},
           {{uniform({19}, -127, 127), real(3)}, {}, {}, signed_integers}}};
}

const OpCases bits([] {
  return std::vector<OpCase>{
      logical("LogicalAnd", {false, false, false, true}),
      logical("LogicalOr", {false, true, true, true}),
      {.op = "LogicalNot", .samples = {gives({bools({true, false})}, {bools({false, true})})}},
      bitwise("BitwiseAnd", [](auto x, auto y) { return x & y; }),
      bitwise("BitwiseOr", [](auto x, auto y) { return x | y; }),
      bitwise("BitwiseXor", [](auto x, auto y) { return x ^ y; }),
      bitwise("LeftShift", [](auto x, auto y) { return x << y; }),
      bitwise("RightShift", [](auto x, auto y) { return x >> y; }),
      {.op = "LeftShift",
       .samples = {gives({real(1), values({-1, 7, 100})}, {values({1, 128, 128})}, {i8})}},
      {.op = "RightShift",
       .samples = {gives({values({-8, 8}), real(100)}, {values({-1, 0})}, signed_integers),
                   gives({real(4e9), values({31, 40})}, {values({1, 1})}, {u32})}},
      {.op = "Invert", .samples = {gives({values({0, 5})}, {ints({-1, -6})}, integers)}},
      {.op = "PopulationCount",
       .samples = {gives({values({0, 1, 7, 90})}, {ints({0, 1, 3, 4})}, integers),
                   gives({real(-1)}, {integer(8)}, {i8}), gives({real(-1)}, {integer(64)}, {i64})}},
  };
});

std::vector<Sample> cast_samples() {
  const auto to = [](DType dtype) { return Attrs{{"DstT", dtype}}; };
  std::vector<Sample> samples = {
      {{uniform({2, 9})}, to(f64), {}, {f32, f16}},
      {{uniform({2, 9})}, to(f32), {}, {f64}},
      gives({values({-1.9, -0.5, 2.9})}, {ints({-1, 0, 2})}, floats, to(i32)),
      gives({ints({-1, 256, 300})}, {ints({255, 0, 44})}, {}, to(u8)),
      gives({values({0, -0.0, 0.25, not_a_number})}, {ints({0, 0, 1, 1})}, floats, to(boolean)),
      gives({values({7e4, -7e4})}, {values({inf, -inf})}, {f32, f64, i32}, to(f16)),
      gives({strings({"a"})}, {strings({"a"})}, {}, to(DType::string)),
  };
  for (const DType dtype : {f16, bf16, f32, f64, i8, i16, i32, i64, u8, u16, u32, u64, boolean}) {
    samples.push_back(
        values_only({uniform({19}, 0, 127)}, {f16, f32, f64, i8, i64, u32, boolean}, to(dtype)));
  }
  return samples;
}

const OpCases conversions([] {
  const Sample halves = values_only({values({-2.5, -1.5, -0.5, 0.5, 1.5, 2.5, 4e9})});
  return std::vector<OpCase>{
      unary("Floor", std::floor, -9, 9, {halves}),
      unary("Ceil", std::ceil, -9, 9, {halves}),
      unary("Rint", std::nearbyint, -9, 9, {halves}),
      unary("Round", std::nearbyint, -9, 9, {halves, {{values({-3, 4})}, {}, {}, {i32, i64}}}),
      {
          .op = "Cast",
          .reference = each([](double x) { return x; }),
          .samples = cast_samples(),
          .rejects = {{{text("1")}, {{"DstT", f32}}, "cannot cast string to f32"}},
      },
      // The last bit is what these two are about, so they have no tolerance.
      {
          .op = "Cast",
          .dtypes = {f32},
          .samples = {gives({values({257, 259, -259.5})}, {values({256, 260, -260})}, {},
                            {{"DstT", bf16}}),
                      gives({values({257, 259, -259.5})}, {values({256, 258, -258})}, {},
                            {{"DstT", bf16}, {"Truncate", true}})},
          .tolerance = 0,
      },
      {
          .op = "NextAfter",
          .dtypes = {f64},
          .reference = each([](double x, double y) { return std::nextafter(x, y); }),
          .samples = {values_only({special_floats().reshaped({8, 1}), special_floats()}),
                      gives({real(1), values({0, 2})}, {values({1 - 0x1p-24, 1 + 0x1p-23})},
                            {f32})},
          .tolerance = 0,
      },
      {
          .op = "NextAfter",
          .dtypes = {f64},
          .reference = each([](double x, double y) { return std::nextafter(x, y); }),
          .samples = {{{uniform({3}), uniform({2, 1})}}},
      },
      {
          .op = "Bitcast",
          .samples = {gives({values({1, -2})}, {ints({0x3f800000, -0x40000000})}, {f32},
                            {{"type", i32}}),
                      gives({ints({0x04030201})}, {ints({1, 2, 3, 4}, {1, 4})}, {}, {{"type", u8}}),
                      gives({values({1, 2})}, {integer(0x20001)}, {u16}, {{"type", i32}})},
          .rejects = {{{ints({1, 2, 3})}, {{"type", i64}}, "the last axis must hold"}},
      },
  };
});

}  // namespace
}  // namespace weft::testing
