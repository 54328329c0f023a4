// The ways of sharing a table among threads, most of which only large tables take.

#include <catch2/catch.hpp>

#include <limits>

#include "core/text.h"
#include "devices/gpu/kernels/comparison.h"

namespace weft::testing {
namespace {

constexpr double nan = std::numeric_limits<double>::quiet_NaN();
constexpr double infinity = std::numeric_limits<double>::infinity();

Prims scale_and_shift(const Prims& x) { return {maximum(x[0] * 3 + x[1], 0)}; }
Prims sum_rows(const Prims& x) { return {reduce(Fn::add, x[0], {-1})}; }
Prims sum_columns(const Prims& x) { return {reduce(Fn::add, x[0], {0})}; }

Prims softmax(const Prims& x) {
  const Prim powers = exp(x[0] - reduce(Fn::max, x[0], {-1}, true));
  const Prim total = reduce(Fn::add, powers, {-1}, true);
  return {powers / total, log(total)};
}

TEST_CASE("flat maps match the CPU", "[gpu]") {
  compare_with_cpu({
      {"one element", {noise(f32, {}), noise(f32, {})}, scale_and_shift},
      {"a bias", {noise(f32, {1024, 64}), noise(f32, {64})}, scale_and_shift, "map", "packed<4>"},
      {"a column", {noise(f32, {1024, 64}), noise(f32, {1024, 1})}, scale_and_shift, "map", ", 0)"},
      {"doubles", {noise(f64, {1 << 16}), noise(f64, {})}, scale_and_shift, "map", "packed<2>"},
      {"an odd width", {noise(f32, {1024, 65}), noise(f32, {65})}, scale_and_shift},
      {"halves",
       {noise(f16, {1 << 16})},
       [](const Prims& x) {
         return Prims{cast(x[0] * 1000, bf16), x[0] < 0};
       },
       "map",
       "packed<8>"},
      {"unaligned and reversed",
       {noise(f32, {(1 << 16) + 1})},
       [](const Prims& x) {
         return Prims{narrow(x[0], 0, 1, 1 << 16) - narrow(x[0], 0, 1 << 16, 1 << 16, -1)};
       },
       "map",
       "load_strided<4>"},
      {.name = "wide indices",
       .inputs = {noise(i32, {3, 1, 5, 2}, -9, 9), noise(i32, {4, 1, 2}, -9, 9)},
       .build = scale_and_shift,
       .text = "Index = i64",
       .is_wide = true},
      {"a variable in place",
       {noise(f32, {1 << 16})},
       [](const Prims& x) {
         x[0].builder().add_update(x[0], x[0] - 1, 0);
         return Prims{};
       },
       "map",
       "earlier"},
  });
}

TEST_CASE("reductions match the CPU", "[gpu]") {
  std::vector<ProgramCase> cases;
  // Sums of small whole numbers are exact in any order, so that one lost element shows.
  const auto whole = [](const Shape& shape) { return noise(i32, shape, -4, 5).cast(f32); };
  for (const Shape& shape : {Shape{1, 2}, Shape{70, 3}, Shape{9, 33}, Shape{3, 100}, Shape{2, 1000},
                             Shape{3, 20001}, Shape{1, 1 << 17}, Shape{128, 512}}) {
    cases.push_back({cat("rows of ", shape), {whole(shape)}, sum_rows, "map_rows"});
  }
  for (const Shape& shape : {Shape{2, 2}, Shape{3, 700}, Shape{100, 5}, Shape{1500, 17},
                             Shape{20001, 2}, Shape{4096, 16}, Shape{17, 2051}}) {
    cases.push_back({cat("columns of ", shape), {whole(shape)}, sum_columns, "map_columns"});
  }
  for (const Shape& shape : {Shape{5, 10}, Shape{3, 77}, Shape{16, 4096}})
    cases.push_back(
        {cat("softmax of ", shape), {noise(f32, shape)}, softmax, "map_rows", "", 1e-5});
  cases.push_back({"a middle axis",
                   {whole({3, 40, 7})},
                   [](const Prims& x) { return Prims{reduce(Fn::min, x[0], {1})}; },
                   "map_columns"});
  cases.push_back({"cells stored beside long sums",
                   {whole({2, 9001})},
                   [](const Prims& x) {
                     const Prim squares = x[0] * x[0];
                     return Prims{squares, reduce(Fn::add, squares, {1})};
                   },
                   "map_rows",
                   "y1"});
  cases.push_back({"rows and columns in one map",
                   {whole({37, 12})},
                   [](const Prims& x) {
                     const Prim centred = x[0] - reduce(Fn::max, x[0], {1}, true);
                     return Prims{reduce(Fn::add, centred * 2, {0}), reduce(Fn::add, centred, {0})};
                   },
                   "map_columns"});
  cases.push_back({"NaN, bools and wrapping",
                   {Tensor::of<double>({1, nan, 3, -infinity, -infinity, -infinity}, {2, 3}),
                    noise(i64, {2, 70}, 1, 1e6)},
                   [](const Prims& x) {
                     return Prims{reduce(Fn::max, x[0], {1}), reduce(Fn::bit_and, x[0] < 4, {1}),
                                  reduce(Fn::mul, x[1] | 1, {1})};
                   }});
  cases.push_back(
      {.name = "wide rows", .inputs = {whole({5, 70})}, .build = sum_rows, .is_wide = true});
  cases.push_back(
      {.name = "wide columns", .inputs = {whole({70, 5})}, .build = sum_columns, .is_wide = true});
  compare_with_cpu(cases);
}

TEST_CASE("conversions and integers match the CPU at their limits", "[gpu]") {
  const Tensor reals = Tensor::of<double>({0, -0.0, 0.5, -1.5, 300, -40000, 65519, 65520, 3e-7,
                                           6.1e-5, 1.00390625, 3e9, 1e19, 1e30, -infinity, nan});
  const auto to_every_dtype = [](const Prims& x) {
    Prims results;
    for (int dtype = 0; dtype <= int(boolean); ++dtype) results.push_back(cast(x[0], DType(dtype)));
    return results;
  };
  const auto integer_functions = [](const Prims& x) {
    const Prim column = expand_dims(x[0], 1);
    Prims results{-x[0], abs(x[0])};
    for (const Fn fn : {Fn::mul, Fn::div, Fn::rem, Fn::pow, Fn::shift_left, Fn::shift_right})
      results.push_back(map(fn, column, x[0]));
    return results;
  };
  compare_with_cpu({
      {"from f64", {reals}, to_every_dtype},
      {"from f16", {reals.cast(f16)}, to_every_dtype},
      {"i32", {Tensor::of<int>({INT32_MIN, -7, -1, 0, 3, 33, INT32_MAX})}, integer_functions},
      {"u64", {Tensor::of<std::uint64_t>({0, 3, 65, UINT64_MAX})}, integer_functions},
  });
}

}  // namespace
}  // namespace weft::testing
