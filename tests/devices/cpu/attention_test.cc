// The attention primitive beside plain loops, and its gradient beside that of the ops in f64.

#include <catch2/catch.hpp>

#include <cmath>
#include <numeric>
#include <random>

#include "support/elements.h"
#include "weft/weft.h"

namespace weft {
namespace {

using std::int64_t;

struct Problem {
  explicit Problem(unsigned seed) : random(seed) {
    const auto pick = [&](std::vector<int64_t> all) { return all[random() % all.size()]; };
    batch = pick({1, 1, 2, 3}), key_heads = pick({1, 1, 2}), heads = key_heads * pick({1, 1, 3});
    queries = pick({1, 1, 3, 17, 64, 70, 131}), keys = pick({1, 5, 96, 101, 210});
    width = pick({1, 7, 16, 40}), value_width = pick({3, 16, 72});
    causal = pick({0, 1}), window = pick({0, 0, 1, 9, 100}), has_lengths = pick({0, 0, 1});
    tensors = {noise({batch, queries, heads, width}), noise({batch, keys, key_heads, width}),
               noise({batch, keys, key_heads, value_width}),
               noise({batch, queries, heads, value_width})};
    const auto spread = [&] {
      return Shape{pick({1, batch}), pick({1, heads}), pick({1, queries}), pick({1, keys, keys})};
    };
    if (pick({0, 1})) bias = noise(spread());
    if (pick({0, 1})) mask = Tensor(boolean, spread());
    for (bool& x : mask ? mask.data<bool>() : std::span<bool>()) x = random() % 4 > 0;
    for (int64_t i = 0; i < batch; ++i) {
      lengths.push_back(has_lengths ? int64_t(random() % (keys + 1)) : keys);
      offsets.push_back(lengths.back() - queries);
    }
  }

  Tensor noise(const Shape& shape) {
    const Tensor x(f32, shape);
    for (float& each : x.data<float>()) each = std::normal_distribution<float>()(random);
    return x;
  }

  // The output, and the gradients of the first three tensors under the fourth.
  Tensors run(DType dtype, const SessionOptions& session, double dropout = 0,
              std::optional<DType> key_dtype = {}) const {
    Graph g;
    RunSpec spec;
    Values xs;
    for (const Tensor& x : tensors) {
      const DType own = xs.size() % 3 == 0 ? dtype : key_dtype.value_or(dtype);
      xs.push_back(g.input("x" + std::to_string(xs.size()), own, x.shape()));
      spec.feeds.emplace_back(xs.back(), x.cast(own));
    }
    AttendOptions options{.causal = causal, .dropout = dropout};
    if (window > 0) options.window = window;
    if (mask) options.mask = g.constant(mask);
    if (bias) options.bias = g.constant(bias.cast(dtype));
    if (has_lengths) {
      options.lengths = g.constant(Tensor::of(lengths));
      options.offset = g.constant(Tensor::of(offsets));
    }
    const Value y = attend(xs[0], xs[1], xs[2], options);
    spec.fetches = vector_jacobian_product({y}, {xs[0], xs[1], xs[2]}, {xs[3]});
    spec.fetches.insert(spec.fetches.begin(), y);
    return Session(g, session).run(spec);
  }

  template <class T>
  static T at(const Tensor& x, const Dims& index) {
    int64_t offset = 0;
    for (int axis = 0; axis < 4; ++axis)
      offset = offset * x.shape()[axis] + (x.shape()[axis] == 1 ? 0 : index[axis]);
    return x.data<T>()[offset];
  }

  void append_output(int64_t b, int64_t i, int64_t h, Numbers& output) const {
    const int64_t shared = h / (heads / key_heads), own = i + offsets[b];
    Numbers sums(value_width);
    double total = 0;
    for (int64_t j = 0; j < lengths[b]; ++j) {
      if ((causal && j > own) || (window > 0 && std::abs(j - own) >= window) ||
          (mask && !at<bool>(mask, {b, h, i, j})))
        continue;
      const float *q = &tensors[0].data<float>()[((b * queries + i) * heads + h) * width],
                  *k = &tensors[1].data<float>()[((b * keys + j) * key_heads + shared) * width],
                  *v = &tensors[2]
                            .data<float>()[((b * keys + j) * key_heads + shared) * value_width];
      const double weight = std::exp(
          std::inner_product(q, q + width, k, 0.0, std::plus(), std::multiplies<double>()) /
              std::sqrt(width) +
          (bias ? at<float>(bias, {b, h, i, j}) : 0));
      total += weight;
      for (int64_t d = 0; d < value_width; ++d) sums[d] += weight * v[d];
    }
    for (const double sum : sums) output.push_back(total == 0 ? 0 : sum / total);
  }

  Numbers plain_output() const {
    Numbers output;
    for (int64_t row = 0; row < batch * queries * heads; ++row)
      append_output(row / heads / queries, row / heads % queries, row % heads, output);
    return output;
  }

  std::mt19937 random;
  int64_t batch, heads, key_heads, queries, keys, width, value_width, window;
  bool causal, has_lengths;
  Tensors tensors;
  Tensor bias, mask;
  Dims lengths, offsets;
};

void check_near(const Tensor& got, const Numbers& expected, double tolerance) {
  const Numbers actual = numbers_in(got);
  REQUIRE(actual.size() == expected.size());
  std::size_t wrong = 0;
  for (std::size_t i = 0; i < actual.size(); ++i)
    wrong += !(std::abs(actual[i] - expected[i]) <= tolerance * (1 + std::abs(expected[i])));
  CHECK(wrong == 0);
}

TEST_CASE("attention and its gradients are right for any sizes, masks and threads") {
  const unsigned seed = GENERATE(Catch::Generators::range(0U, 60U));
  CAPTURE(seed);
  const Problem problem(seed);
  const double dropout = seed % 4 == 0 ? 0.3 : 0;
  const Tensors exact = problem.run(f64, {}, dropout);
  if (dropout == 0) check_near(exact[0], problem.plain_output(), 1e-12);
  const Tensors fused = problem.run(f32, {.threads = int(1 + seed % 3)}, dropout);
  for (std::size_t i = 0; i < exact.size(); ++i) {
    CAPTURE(i);
    check_near(fused[i], numbers_in(exact[i]), 5e-5);
  }
}

TEST_CASE("attention takes 16-bit floats") {
  const DType dtype = GENERATE(f16, bf16);
  Problem problem(7);
  for (Tensor& x : problem.tensors) x = x.cast(dtype).cast(f32);
  problem.bias = {};
  check_near(problem.run(dtype, {})[0], problem.plain_output(), 0.02);
}

TEST_CASE("attention and its gradients at the precision of bf16 are within its rounding") {
  const unsigned seed = GENERATE(Catch::Generators::range(0U, 40U));
  CAPTURE(seed);
  const Problem problem(seed);
  const Tensors exact = problem.run(f32, {}), rounded = problem.run(f32, {.precision = bf16});
  for (std::size_t i = 0; i < exact.size(); ++i) {
    const Numbers expected = numbers_in(exact[i]), got = numbers_in(rounded[i]);
    double error = 0, size = double(expected.size());
    for (std::size_t k = 0; k < expected.size(); ++k)
      error += std::pow(got[k] - expected[k], 2), size += std::pow(expected[k], 2);
    CHECK(std::sqrt(error / size) < 0.03);
  }
}

TEST_CASE("keys and values of 16 bits give what their widened copies do") {
  const unsigned seed = GENERATE(Catch::Generators::range(0U, 24U));
  CAPTURE(seed);
  const DType dtype = seed % 2 == 0 ? f16 : bf16;
  Problem problem(seed);
  for (const int i : {1, 2}) problem.tensors[i] = problem.tensors[i].cast(dtype).cast(f32);
  const Tensors narrow = problem.run(f32, {}, 0, dtype), wide = problem.run(f32, {});
  check_near(narrow[0], problem.plain_output(), 5e-5);
  for (int i = 1; i < 4; ++i) check_near(narrow[i], numbers_in(wide[i]), i == 1 ? 5e-5 : 0.01);
}

TEST_CASE("attention's gradients follow finite differences, and so do theirs") {
  Problem problem(1);
  const Tensors point{problem.noise({1, 3, 2, 2}).cast(f64), problem.noise({1, 4, 1, 2}).cast(f64),
                      problem.noise({1, 4, 1, 3}).cast(f64), problem.noise({3, 4}).cast(f64)};
  const auto attended = [](const Values& x) {
    return attend(x[0], x[1], x[2], {.causal = true, .window = 2, .bias = x[3]});
  };
  CHECK(check_gradients(attended, point).passed);

  // In f32 the first gradient is the primitive, and the second goes through the ops.
  const auto second = [&](DType dtype) {
    Graph g;
    Values x;
    for (const Tensor& each : point) x.push_back(g.constant(each.cast(dtype)));
    const Value first = gradients(square(attended(x)), x[0])[0];
    return Session(g).run({.fetches = gradients(square(first), x[1])})[0];
  };
  check_near(second(f32), numbers_in(second(f64)), 1e-4);
}

TEST_CASE("attention takes empty sequences and heads of no width") {
  const auto [queries, keys, width] =
      GENERATE(table<int, int, int>({{0, 3, 2}, {3, 0, 2}, {3, 2, 0}}));
  Graph g;
  const Value q = random_normal(g, {1, queries, 2, width}),
              k = random_normal(g, {1, keys, 2, width});
  const Value v = ones_like(random_normal(g, {1, keys, 2, 4})), y = attend(q, k, v);
  const Tensors results = Session(g).run({.fetches = {y, gradients(y, k)[0]}});
  check_near(results[0], Numbers(std::size_t(queries) * 8, keys > 0), 1e-6);
  check_near(results[1], Numbers(std::size_t(keys) * 2 * width, 0), 1e-6);
}

}  // namespace
}  // namespace weft
