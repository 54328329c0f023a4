#include <limits>

#include "model/quantization/samples.h"

namespace weft::test {
namespace {

constexpr WeightFormat int8 = WeightFormat::int8, int4 = WeightFormat::int4;

Tensor restored(const QuantizedMatrix& matrix) {
  Graph graph;
  return Session(graph).run({.fetches = {dequantize(constant(graph, matrix))}})[0];
}

double product_error(const Tensor& x, const Tensor& weights, const QuantizeOptions& options) {
  Graph graph;
  const Value rows = graph.constant(x);
  const Tensors both = Session(graph).run(
      {.fetches = {linear(rows, constant(graph, quantize(weights, options))),
                   matmul(rows, graph.constant(weights), {.transpose_b = true})}});
  return distance(both[0], both[1]);
}

double bits_a_weight(const QuantizedMatrix& matrix) {
  return 8 * double(matrix.codes.bytes().size() + matrix.scales.bytes().size()) /
         double(matrix.outputs * matrix.inputs);
}

TEST_CASE("quantize is as close as its bits allow, for any shape and dtype") {
  const Dims dims = GENERATE(Dims{64, 128}, Dims{37, 75}, Dims{1, 300}, Dims{200, 3});
  const Tensor weights = normal(dims, 1, 0.05).cast(GENERATE(f32, f16, bf16, f64));
  CHECK(distance(restored(quantize(weights)), weights) < 0.006);
  // To put each group's extreme at level -8 gives 0.086.
  CHECK(distance(restored(quantize(weights, {.format = int4})), weights) < 0.083);
}

TEST_CASE("quantize keeps each row's precision, however small or large it is") {
  const float size = GENERATE(1e-30F, 1e-7F, 3e-5F, 1e-4F, 1.F, 1e5F, 1e7F, 5e37F);
  const WeightFormat format = GENERATE(int8, int4);
  const Tensor weights = normal({32, 256}, 2);
  for (float& x : weights.rows(17, 1).data<float>()) x *= size;
  std::ranges::fill(weights.rows(3, 1).data<float>(), 0);
  const QuantizedMatrix matrix = quantize(weights, {.format = format});
  const Tensor back = restored(matrix);
  CHECK(bits_a_weight(matrix) == (format == int8 ? 8.5 : 4.5));
  CHECK(distance(back.rows(17, 1), weights.rows(17, 1)) < (format == int8 ? 0.008 : 0.11));
  CHECK(floats(back.rows(3, 1)) == Floats(256, 0));
  if (size == 1) CHECK(matrix.scales.dtype() == f16);
}

TEST_CASE("the largest floats stay finite, and denormal ones do no harm") {
  using Limits = std::numeric_limits<float>;
  const Tensor weights(f32, {2, 64});
  for (int i = 0; i < 64; ++i) {
    weights.data<float>()[i] = i % 3 ? Limits::max() : Limits::lowest();
    weights.data<float>()[64 + i] = Limits::denorm_min() * float(i);
  }
  CHECK(distance(restored(quantize(weights, {.format = GENERATE(int8, int4)})), weights) < 0.13);
}

TEST_CASE("quantize takes empty matrices, and does not depend on the threads") {
  CHECK(restored(quantize(Tensor(f32, {3, 0}))).shape() == Shape{3, 0});
  CHECK(quantize(Tensor(f32, {0, 5})).codes.count() == 0);
  const Tensor weights = normal({500, 256}, 3);
  CHECK(identical(quantize(weights, {.format = int4, .threads = 1}).codes,
                  quantize(weights, {.format = int4, .threads = 3}).codes));
}

TEST_CASE("importance and balancing scales lessen a product's error") {
  const Tensor weights = normal({64, 128}, 4), x = with_outliers({50, 128}, 5);
  const Tensor importance(f32, {128});
  for (int i = 0; i < 128; ++i) importance.data<float>()[i] = i % 16 ? 1 : 900;
  CHECK(product_error(x, weights, {int4, importance}) < 0.7 * product_error(x, weights, {int4}));
  const WeightFormat format = GENERATE(int8, int4);
  const Tensor scales = balancing_scales(weights, importance, format);
  CHECK(product_error(x, weights, {format, importance, scales}) <
        0.8 * product_error(x, weights, {format, importance}));
}

TEST_CASE("quantize says what it cannot take") {
  const Tensor weights = normal({40, 40}, 6);
  CHECK_THROWS_WITH(quantize(weights.cast(i32)), Contains("matrix of floats"));
  CHECK_THROWS_WITH(quantize(weights.reshaped({1600})), Contains("matrix of floats"));
  CHECK_THROWS_WITH(quantize(weights, {WeightFormat::bf16}), Contains("int8 or int4"));
  CHECK_THROWS_WITH(quantize(weights, {.group = 20}), Contains("multiple of 16"));
  CHECK_THROWS_WITH(quantize(weights, {.importance = Tensor(f32, {3})}), Contains("[40]"));
  CHECK_THROWS_WITH(quantize(weights, {.importance = normal({40}, 7)}), Contains("cannot have -"));
  CHECK_THROWS_WITH(quantize(weights, {.input_scales = Tensor(f32, {40})}),
                    Contains("cannot be 0"));
  weights.data<float>()[21 * 40 + GENERATE(0, 39)] = GENERATE(NAN, INFINITY, -INFINITY);
  CHECK_THROWS_WITH(quantize(weights, {GENERATE(int8, int4)}),
                    Contains("row 21") && Contains("NaN"));
}

}  // namespace
}  // namespace weft::test
