// Products, pooling and gathers that read narrow operands, against the same programs widened.

#include <catch2/catch.hpp>

#include <limits>
#include <random>

#include "core/tensors.h"
#include "program/build/contractions.h"
#include "program/ir/text.h"
#include "program/passes/narrow_values.h"
#include "support/programs.h"

namespace weft::test {
namespace {

using Build = std::function<Prim(const Prims&)>;
using DTypes = std::vector<DType>;

Tensor random_integers(DType dtype, const Shape& shape, int count = 256) {
  static std::mt19937 random(1);
  Tensor all(i32, shape);
  for (int& each : all.data<int>()) each = int(random() % count);
  return all.cast(dtype);
}

// Sums of products of these are exact in f64.
Tensor random_scales(const Shape& shape) {
  Tensor all = random_integers(f64, shape, 8);
  for (double& each : all.data<double>()) each = (each + 1) / 4;
  return all;
}

Prim dequantized(Prim codes, Prim zero, Prim scale) {
  return (cast(codes, scale.dtype()) - cast(zero, scale.dtype())) * scale;
}

struct Outcome {
  Tensor result;
  // Of the first operand of each product, convolution, pooling and gather.
  DTypes dtypes;
};

Outcome outcome_of(const Tensors& inputs, const Build& build, ProductRules rules) {
  Sketch sketch(inputs, [&](const Prims& in) -> Prims {
    in[0].builder().set_product_rules(rules);
    return {build(in)};
  });
  DTypes dtypes;
  for (const auto& [primitive, operands, results, origin] : sketch.program.instructions) {
    if (!std::holds_alternative<Map>(primitive) && !std::holds_alternative<Copy>(primitive))
      dtypes.push_back(operands[0].dtype);
  }
  if (rules.takes_narrow) {
    keep_values_narrow(sketch.program);
    fuse_maps(sketch.program);
    sketch.device->specialize(sketch.program);
  }
  return {sketch.run(), dtypes};
}

// The dtypes that it runs in, once its result has been checked.
DTypes dtypes_of(const Tensors& inputs, const Build& build) {
  const Outcome narrow = outcome_of(inputs, build, {.takes_narrow = true});
  CHECK(std::ranges::equal(narrow.result.cast(f64).data<double>(),
                           outcome_of(inputs, build, {}).result.cast(f64).data<double>()));
  return narrow.dtypes;
}

TEST_CASE("products of dequantised bytes are exact, for any codes, zeros and scales") {
  const DType first = GENERATE(u8, i8), second = GENERATE(u8, i8);
  const bool is_by_line = GENERATE(false, true);
  const Shape rows = is_by_line ? Shape{3, 5, 1} : Shape(),
              columns = is_by_line ? Shape{19} : Shape();
  const Tensors in{
      random_integers(first, {3, 5, 37}), random_integers(first, rows),     random_scales(rows),
      random_integers(second, {37, 19}),  random_integers(second, columns), random_scales(columns)};
  CHECK(dtypes_of(in, [](const Prims& x) {
          return matmul(dequantized(x[0], x[1], x[2]), dequantized(x[3], x[4], x[5]));
        }) == DTypes{u8});
  CHECK(dtypes_of(in, [](const Prims& x) {
          return matmul(cast(x[0], i32) - cast(x[1], i32), cast(x[3], i32) - 3);
        }) == DTypes{u8});
  CHECK(dtypes_of(in, [](const Prims& x) { return matmul(x[0], cast(x[3], x[0].dtype())); }) ==
        DTypes{u8});
}

TEST_CASE("codes are found behind views and copies") {
  const Tensors in{random_integers(u8, {4, 6, 8}), random_integers(i8, {12, 24}),
                   random_scales({12, 1})};
  CHECK(dtypes_of(in, [](const Prims& x) {
          const Prim a = transpose((cast(x[0], f64) - 7) * 0.5, {1, 0, 2});
          const Prim b = reverse(transpose(cast(x[1], f64) * x[2], {1, 0}), 1);
          return matmul(reshape(a, {8, 24}), narrow(b, 1, 1, 5, 2));
        }) == DTypes{u8});
}

TEST_CASE("what is not a sum of codes stays wide") {
  const Tensors in{random_integers(u8, {5, 8}), random_integers(i8, {8, 6}), random_scales({8})};
  const auto by_weights = [&](const std::function<Prim(Prim codes, Prim scales)>& first) {
    return dtypes_of(
        in, [&](const Prims& x) { return matmul(first(cast(x[0], f64), x[2]), cast(x[1], f64)); });
  };
  CHECK(by_weights([](Prim x, Prim scales) { return x * scales; }) == DTypes{f64});
  CHECK(by_weights([](Prim x, Prim) { return x - 0.5; }) == DTypes{f64});
  CHECK(by_weights([](Prim x, Prim) { return x - 256; }) == DTypes{f64});
  CHECK(by_weights([](Prim x, Prim) { return 3 - x; }) == DTypes{f64});
  CHECK(by_weights([](Prim x, Prim) { return x * 2 - 1; }) == DTypes{f64});
  CHECK(by_weights([](Prim x, Prim) { return cast(cast(x * 0.5, i32), f64); }) == DTypes{f64});
}

TEST_CASE("sums too deep for i32 stay wide unless they wrap anyway") {
  const int64_t depth = 70'000;
  const Tensors in{Tensor::scalar(255).cast(u8), Tensor::scalar(-128).cast(i8)};
  for (const DType dtype : {i64, i32}) {
    CHECK(dtypes_of(in, [&](const Prims& x) {
            return matmul(broadcast_to(cast(x[0], dtype), {2, depth}),
                          broadcast_to(cast(x[1], dtype), {depth, 2}));
          }) == DTypes{dtype == i32 ? u8 : i64});
  }
}

TEST_CASE("convolutions of dequantised bytes pad with the zero") {
  const DType first = GENERATE(u8, i8), second = GENERATE(u8, i8);
  const int64_t groups = GENERATE(1, 2, 6);
  const Window window{{3, 2}, {1, 2}, {2, 1}, {2, 0}, {1, 1}};
  const Tensors in{random_integers(first, {2, 7, 6, 6}),
                   random_integers(first, {}),
                   random_scales({2, 1, 1, 1}),
                   random_integers(second, {12, 6 / groups, 3, 2}),
                   random_integers(second, {12, 1, 1, 1}),
                   random_scales({12, 1, 1, 1})};
  CHECK(dtypes_of(in, [&](const Prims& x) {
          return conv(dequantized(x[0], x[1], x[2]),
                      transpose(dequantized(x[3], x[4], x[5]), {2, 3, 1, 0}), window);
        }) == DTypes{u8, u8});
  // A kernel whose zero is 0 needs no sums of windows.
  CHECK(dtypes_of(in, [&](const Prims& x) {
          const Prim kernel = cast(x[3], f64) - (second == u8 ? 128 : 0);
          return conv(cast(x[0], f64), transpose(kernel, {2, 3, 1, 0}), window);
        }) == DTypes{u8});
}

TEST_CASE("maxima and gathers read codes") {
  const DType dtype = GENERATE(u8, i8);
  const Window window{{3, 3}, {2, 1}, {1, 1}, {1, 1}, {1, 0}};
  for (const int64_t channels : {3, 20, 70, 300}) {
    const Tensors in{random_integers(dtype, {2, 6, 5, channels}), random_integers(dtype, {})};
    const auto pooled_at = [&](double scale) {
      return dtypes_of(in, [&](const Prims& x) {
        return pool(Pooling::max, (cast(x[0], f32) - cast(x[1], f32)) * scale, window);
      });
    };
    CHECK(pooled_at(0.25) == DTypes{dtype});
    CHECK(pooled_at(-0.25) == DTypes{f32});
  }
  for (const Shape& scales : {Shape(), Shape{9, 1}, Shape{5}}) {
    const Tensors in{random_integers(dtype, {9, 5}), random_integers(dtype, {}),
                     random_scales(scales), random_integers(i32, {2, 3}, 9)};
    CHECK(dtypes_of(in, [](const Prims& x) {
            return gather(dequantized(x[0], x[1], x[2]), x[3]);
          })[0] == dtype);
  }
}

TEST_CASE("products of bf16, widened or not, keep their operands") {
  const Tensors in{random_integers(bf16, {2, 5, 4, 8}, 9), random_integers(bf16, {2, 2, 8, 3}, 9)};
  const Window window{{2, 2}, {1, 1}, {1, 1}, {0, 1}, {1, 0}};
  CHECK(dtypes_of(in, [&](const Prims& x) {
          const Prim y = cast(conv(x[0], widened(x[1]), window), bf16);
          return matmul(reshape(conv_kernel_grad(x[0], y, x[1].shape(), window), {3, 32}),
                        reshape(conv_input_grad(y, x[1], x[0].shape(), window) * 0 + 1, {32, 10}));
        }) == DTypes{bf16, bf16, bf16, f32});
  CHECK(dtypes_of(in, [](const Prims& x) {
          return reduce(Fn::add, matmul(move_axis(widened(x[0]), -1, -2), x[0]), {0, 1});
        }) == DTypes{bf16});
}

TEST_CASE("a precision of bf16 rounds the operands of all but thin and exact products") {
  const ProductRules rules{.takes_narrow = true, .precision = bf16};
  const Tensors in{random_integers(f32, {16, 16}, 300)};
  const Outcome rounded = outcome_of(
      in,
      [](const Prims& x) {
        return matmul(x[0], transpose(x[0], {1, 0}));
      },
      rules);
  const Build spelt_out = [](const Prims& x) {
    return matmul(cast(x[0], bf16), cast(transpose(x[0], {1, 0}), bf16));
  };
  CHECK(rounded.dtypes == DTypes{bf16});
  CHECK(identical(rounded.result, outcome_of(in, spelt_out, {}).result));
  const Build thin = [](const Prims& x) { return matmul(x[0], narrow(x[0], 1, 0, 3)); };
  const Build exact = [](const Prims& x) {
    const ExactProducts guard(x[0].builder());
    return matmul(x[0], x[0]);
  };
  for (const Build& build : {thin, exact})
    CHECK(outcome_of(in, build, rules).dtypes == DTypes{f32});
}

TEST_CASE("only the narrow form of a value is kept across a product") {
  const Tensor square(f32, {16, 16});
  Sketch sketch({square, square}, [](const Prims& in) -> Prims {
    const Prim wide = (cast(cast(exp(in[0]), u8), f32) - 3) * 0.5;
    return {matmul(-wide, in[1]) + wide};
  });
  keep_values_narrow(sketch.program);
  fuse_maps(sketch.program);
  CHECK('\n' + text_of(sketch.program) == R"(
t0[16,16], t1[16,16] = map exp cast cast sub mul neg (in0[256], c0[256]{0}, c1[256]{0})
t2[16,16] = matmul (t1[16,16], in1[16,16])
t3[16,16] = map cast sub mul add (t0[256], c0[256]{0}, c1[256]{0}, t2[256])
out0[16,16] = copy (t3[16,16])
)");
}

TEST_CASE("a value is rounded once, where it is computed") {
  Sketch sketch({Tensor(f32, {4, 4})}, [](const Prims& in) -> Prims {
    const Prim x = exp(in[0]), y = matmul(x, x);
    return {y, cast(x, bf16), cast(reshape(x, {16}), bf16)};
  });
  keep_values_narrow(sketch.program);
  CHECK('\n' + text_of(sketch.program) == R"(
t0[4,4] = map exp (in0[4,4])
t1[4,4] = map cast (t0[4,4])
t2[4,4] = matmul (t0[4,4], t0[4,4])
out0[4,4] = copy (t2[4,4])
out1[4,4] = copy (t1[4,4])
out2[16] = copy (t1[16])
)");
}

TEST_CASE("fused conversions give what their steps do one by one") {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  Tensor numbers = random_integers(f32, {3, 200}, 4000);
  for (float& each : numbers.data<float>()) each = each / 4 - 500;
  std::ranges::copy(std::array{infinity, -infinity, infinity - infinity, 3e38f, 3e9f, -0.f, 257.f},
                    numbers.data<float>().begin());
  const Tensors in{numbers, random_scales({3, 1}).cast(f32), random_integers(i8, {3, 200})};
  const Build builds[] = {
      [](const Prims& x) { return widened(cast(x[0], bf16)); },
      [](const Prims& x) { return widened(cast(cast(x[0] / x[1], bf16) - x[1], bf16)); },
      [](const Prims& x) {
        return cast(minimum(maximum(map(Fn::round, x[0] / x[1]) + 7, 0), 255), u8);
      },
      [](const Prims& x) {
        return cast(maximum(minimum(map(Fn::round, x[0] * x[1]), 1e10), -200), i8);
      },
      [](const Prims& x) { return (cast(x[2], f32) - 3) * x[1]; },
      [](const Prims& x) { return cast(cast(x[2], u8), f32) * x[1]; },
      [](const Prims& x) { return cast(cast(x[2], i32) - 5, f32) * x[1]; },
  };
  for (const Build& build : builds) {
    CHECK(identical(outcome_of(in, build, {.takes_narrow = true}).result,
                    outcome_of(in, build, {}).result));
  }
}

}  // namespace
}  // namespace weft::test
