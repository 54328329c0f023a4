#include <numeric>

#include "train/modules/kit.h"

namespace weft::testing {
namespace {

TEST_CASE("activations are their formulas") {
  const Numbers points{-30, -3.5, -1, -0.25, 0, 0.5, 2, 7, 40};
  Graph g;
  const Value x = literal(g, points, {9});
  const auto check = [&](const Value& y, double (*formula)(double)) {
    Numbers expected;
    for (const double point : points) expected.push_back(formula(point));
    INFO(y.name());
    CHECK_THAT(numbers_of(y), near(expected, 1e-9));
  };
  using std::clamp, std::exp, std::expm1, std::log1p, std::tanh;
  check(relu6(x), [](double v) { return clamp(v, 0., 6.); });
  check(leaky_relu(x, 1.5), [](double v) { return v > 0 ? v : 1.5 * v; });
  check(leaky_relu(cast(x, f32), 0.25), [](double v) { return v > 0 ? v : v / 4; });
  check(elu(x, 2), [](double v) { return v > 0 ? v : 2 * expm1(v); });
  check(selu(x), [](double v) { return 1.05070098736 * (v > 0 ? v : 1.67326324235 * expm1(v)); });
  check(gelu_tanh(x), [](double v) {
    return v / 2 * (1 + tanh(std::sqrt(2 / M_PI) * (v + 0.044715 * v * v * v)));
  });
  check(silu(x), [](double v) { return v / (1 + exp(-v)); });
  check(softplus(x), [](double v) { return log1p(exp(v)); });
  check(softsign(x), [](double v) { return v / (1 + std::abs(v)); });
  check(log_sigmoid(x), [](double v) { return -log1p(exp(-v)); });
  check(mish(x), [](double v) { return v * tanh(log1p(exp(v))); });
  check(hard_sigmoid(x), [](double v) { return clamp(v / 6 + 0.5, 0., 1.); });
  check(hard_swish(x), [](double v) { return v * clamp(v / 6 + 0.5, 0., 1.); });
  CHECK_THAT(numbers_of(glu(literal(g, {4, 8, 0, std::log(3)}, {2, 2}), 0)), near({2, 6}));
}

TEST_CASE("softmax works along any axis") {
  Graph g;
  const Value x = literal(g, {1000, 0, 1000 + std::log(3), 0}, {2, 2});
  CHECK_THAT(numbers_of(softmax(x, 0)), near({0.25, 0.5, 0.75, 0.5}));
  CHECK_THAT(numbers_of(exp(log_softmax(x, -2))), near({0.25, 0.5, 0.75, 0.5}));
  CHECK_THAT(numbers_of(softmax(x, 1)), near({1, 0, 1, 0}));
  CHECK_THROWS_WITH(softmax(x, 2), Contains("functions_test.cc"));
  CHECK(check_gradients([](const Values& in) { return softmax(in[0], 1); }, {noise({2, 3, 2})})
            .passed);
}

TEST_CASE("norms scale each row, or each group of channels") {
  Graph g;
  const DType dtype = GENERATE(f32, bf16);
  const double margin = dtype == f32 ? 1e-5 : 0.03;
  const Value rows = literal(g, {1, 7, 0, 0}, {2, 2}, dtype);
  const NormOptions options{literal(g, {1, 2}, {2}, f32), literal(g, {0, 1}, {2}, f32), 0.0001};
  CHECK(rms_norm(rows, options).dtype() == dtype);
  CHECK_THAT(numbers_of(rms_norm(rows, options)), near({0.2, 3.8, 0, 1}, margin));
  CHECK_THAT(numbers_of(layer_norm(rows, options)), near({-1, 3, 0, 1}, margin));
  CHECK_THAT(numbers_of(l2_normalize(literal(g, {3, 0, 4, 0}, {2, 2}, dtype), 0)),
             near({0.6, 0, 0.8, 0}, margin));

  const Tensor images = noise({2, 3, 6});
  const Numbers x = numbers_in(images);
  const int groups = GENERATE(1, 2, 6);
  Numbers expected;
  for (int i = 0; i < 36; ++i) {
    double count = 0, total = 0, squares = 0;
    for (int k = 0; k < 36; ++k) {
      if (k / 18 != i / 18 || k % 6 * groups / 6 != i % 6 * groups / 6) continue;
      count += 1, total += x[k], squares += x[k] * x[k];
    }
    const double center = total / count;
    expected.push_back((x[i] - center) / std::sqrt(squares / count - center * center + 1e-5));
  }
  CHECK_THAT(numbers_of(group_norm(g.constant(images), groups)), near(expected));
}

TEST_CASE("norms have gradients, and refuse what does not fit") {
  const auto normalized = [](const Values& in) {
    return rms_norm(group_norm(in[0], 2, {in[1], in[2]}), {.scale = in[2]});
  };
  CHECK(check_gradients(normalized, {noise({2, 2, 3, 4}), noise({4}), noise({4})}).passed);
  const auto slope = [](const Values& in) {
    return gradients(group_norm(in[0], 2) * in[1], in[0])[0];
  };
  CHECK(check_gradients(slope, {noise({1, 3, 4}), noise({1, 3, 4})}).passed);
  Graph g;
  CHECK_THAT(numbers_of(group_norm(literal(g, {4999, 5001}, {1, 2}, f32), 1)), near({-1, 1}, 1e-3));
  const Value x = g.input("x", f32, {dynamic, 5, 6});
  CHECK(group_norm(x, 3).shape() == x.shape());
  CHECK_THROWS_WITH(group_norm(x, 4), Contains("4 groups cannot share 6"));
  CHECK_THROWS_WITH(group_norm(x, 0), Contains("functions_test.cc"));
  CHECK_THROWS_WITH(rms_norm(x, {.epsilon = -1}), Contains("epsilon"));
  CHECK_THROWS_WITH(rms_norm(cast(x, i32)), Contains("floats"));
}

TEST_CASE("rope turns each pair by its position") {
  const bool is_interleaved = GENERATE(false, true);
  const int width = GENERATE(6, 4), first = 100'000;
  const Dims dims{2, 3, 2, 6};
  const Tensor given = noise(dims, f32);
  const Numbers in = numbers_in(given);
  Numbers expected = in;
  for (int row = 0; row < 12; ++row) {
    for (int pair = 0; pair < width / 2; ++pair) {
      const int a = 6 * row + (is_interleaved ? 2 * pair : pair);
      const int b = a + (is_interleaved ? 1 : width / 2), time = row / 2 % 3;
      const double angle = (first + time) / std::pow(500, 2.0 * pair / width) / 2;
      expected[a] = in[a] * std::cos(angle) - in[b] * std::sin(angle);
      expected[b] = in[a] * std::sin(angle) + in[b] * std::cos(angle);
    }
  }
  Graph g;
  const Value x = g.input("x", f32, {dynamic, dynamic, 2, 6}), start = g.input("start", i32, {});
  const RoPE turn({500, is_interleaved, width, [](double frequency) { return frequency / 2; }});
  const Value each = start + literal(g, {0, 1, 2, 0, 1, 2}, {2, 3}, i32);
  CHECK(turn(x, start).shape() == x.shape());
  for (const Tensor& y : Session(g).run({.feeds = {{x, given}, {start, Tensor::scalar(first)}},
                         .fetches = {turn(x, start), turn(x, each)}}))
    CHECK_THAT(numbers_in(y), near(expected));
}

TEST_CASE("rope starts at 0, has a gradient, and refuses what does not fit") {
  Graph g;
  const Value x = literal(g, {1, 0, 1, 0}, {1, 2, 2});
  CHECK_THAT(numbers_of(rope(x)), near({1, 0, std::cos(1), std::sin(1)}));
  CHECK(
      check_gradients([](const Values& in) { return rope(in[0]); }, {noise({1, 3, 2, 4})}).passed);
  CHECK_THROWS_WITH(rope(g.input("odd", f32, {1, 2, 3})), Contains("even"));
  CHECK_THROWS_WITH(rope(x, literal(g, {0, 1, 2}, {3})), Contains("positions"));
  CHECK_THROWS_WITH(rope(g.input("flat", f32, {2, 2})), Contains("[batch, time"));
}

TEST_CASE("cross-entropy has an ignored label, weights and smoothing, over any leading axes") {
  const double smoothing = GENERATE(0.0, 0.2);
  const bool is_weighted = GENERATE(false, true);
  const Numbers labels{2, -100, 0, 1}, weights = is_weighted ? Numbers{1, 2, 0.5} : Numbers(3, 1);
  const Tensor scores = noise({2, 2, 3});
  const Numbers z = numbers_in(scores);
  Numbers losses(4);
  double divisor = 0;
  for (const int row : {0, 2, 3}) {
    const double total = std::exp(z[3 * row]) + std::exp(z[3 * row + 1]) + std::exp(z[3 * row + 2]);
    for (int k = 0; k < 3; ++k) {
      const double target = (k == labels[row]) * (1 - smoothing) + smoothing / 3;
      losses[row] += weights[k] * target * (std::log(total) - z[3 * row + k]);
    }
    divisor += weights[int(labels[row])];
  }
  const auto loss = [&](const Value& logits, Reduction reduction) {
    const Graph g = logits.graph();
    return cross_entropy(logits, literal(g, labels, {2, 2}, i32),
                         {.class_weights = is_weighted ? literal(g, weights, {3}) : Value(),
                          .smoothing = smoothing,
                          .reduction = reduction});
  };
  const Value logits = Graph().constant(scores);
  const double total = std::accumulate(losses.begin(), losses.end(), 0.0);
  CHECK(loss(logits, Reduction::none).shape() == Shape{2, 2});
  CHECK_THAT(numbers_of(loss(logits, Reduction::none)), near(losses));
  CHECK_THAT(numbers_of(loss(logits, Reduction::sum)), near({total}));
  CHECK_THAT(numbers_of(loss(logits, Reduction::mean)), near({total / divisor}));
  CHECK(check_gradients([&](const Values& in) { return loss(in[0], Reduction::mean); }, {scores})
            .passed);
}

TEST_CASE("cross-entropy takes probabilities, and refuses labels that are no class") {
  Graph g;
  const Value logits = literal(g, {0, std::log(3)}, {1, 2});
  CHECK_THAT(numbers_of(cross_entropy(logits, literal(g, {0.5, 1}, {1, 2}))),
             near({std::log(2) + std::log(4.0 / 3)}));
  CHECK(check_gradients([](const Values& in) { return cross_entropy(in[0], exp(in[1])); },
                        {noise({2, 3}), noise({2, 3})})
            .passed);
  CHECK_THAT(numbers_of(cross_entropy(logits[0], literal(g, {0}, {}, i32))), near({std::log(4)}));
  CHECK(numbers_of(cross_entropy(logits, literal(g, {-100}, {1}, i64))) == Numbers{0});
  CHECK_THAT(numbers_of(cross_entropy(logits, literal(g, {0}, {1}, u8))), near({std::log(4)}));
  CHECK_THROWS_WITH(cross_entropy(logits, literal(g, {0}, {1, 1}, i32)), Contains("[1,1]"));
  CHECK_THROWS_WITH(cross_entropy(logits, logits, {.smoothing = 2}), Contains("smoothing"));
  const Value wrong = literal(g, {2}, {1}, i32);
  CHECK_THROWS_WITH(numbers_of(cross_entropy(logits, wrong)), Contains("outside"));
  CHECK_THROWS(numbers_of(cross_entropy(logits, wrong, {.smoothing = 0.1})));
}

TEST_CASE("the other losses are their formulas") {
  Graph g;
  const Value x = literal(g, {0.5, -2}, {2}), y = literal(g, {1, 1}, {2});
  const Value three_to_one = literal(g, {3, 1}, {2});
  CHECK_THAT(numbers_of(mse_loss(x, y)), near({4.625}));
  CHECK_THAT(numbers_of(l1_loss(x, y, {three_to_one})), near({1.125}));
  CHECK_THAT(numbers_of(huber_loss(x, y, 2, {.reduction = Reduction::none})), near({0.125, 4}));
  CHECK_THAT(numbers_of(hinge_loss(x, -y)), near({0.75}));
  CHECK_THAT(numbers_of(binary_cross_entropy_with_logits(
                 literal(g, {-800, std::log(3)}, {2}), literal(g, {1, 0}, {2}, boolean),
                 {.positive_weights = three_to_one, .reduction = Reduction::none})),
             near({2400, std::log(4)}));
  CHECK_THAT(numbers_of(kl_divergence(log(three_to_one / 4), log(literal(g, {0, 1}, {2})))),
             near({std::log(4)}));
  CHECK_THAT(numbers_of(cosine_similarity(literal(g, {2, 0, 0, 0}, {2, 2}), y)),
             near({std::sqrt(0.5), 0}));
  CHECK_THROWS_WITH(mse_loss(expand_dims(x, 1), y), Contains("[2,1]") && Contains("[2]"));
  CHECK_THROWS_WITH(huber_loss(x, y, 0), Contains("delta"));
}

}  // namespace
}  // namespace weft::testing
