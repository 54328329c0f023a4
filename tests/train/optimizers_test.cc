#include "weft/optimizers.h"

#include <cmath>

#include "train/numbers.h"
#include "weft/gradients.h"
#include "weft/layers.h"
#include "weft/ops/array.h"
#include "weft/ops/math.h"
#include "weft/ops/random.h"
#include "weft/weights.h"

namespace weft::testing {
namespace {

using Catch::Contains;

// Takes five steps down w⁴ / 4 from 1.5, beside `step`, which gives the change for a gradient.
void check_steps(Optimizer&& optimizer, const std::function<double(double gradient)>& step) {
  Graph g;
  const Variable w = g.variable("w", Tensor::scalar(1.5));
  const Value loss = square(square(w)) / 4;
  const Effect update = optimizer.minimize(loss);
  Session session(g, GENERATE(SessionOptions{}, SessionOptions{.optimize = false},
                              SessionOptions{.cpu_devices = 3, .scatter_seed = 1}));
  const Step train = session.prepare({.fetches = {loss}, .effects = {update}});
  double expected = 1.5;
  for (int i = 0; i < 5; ++i) {
    CHECK(train()[0].item<double>() == Approx(std::pow(expected, 4) / 4).epsilon(1e-12));
    expected -= step(std::pow(expected, 3));
  }
  CHECK(fetch(session, w)[0] == Approx(expected).epsilon(1e-12));
}

TEST_CASE("plain SGD follows the gradient") {
  check_steps(SGD({.learning_rate = 0.1}), [](double gradient) { return 0.1 * gradient; });
}

TEST_CASE("momentum follows the velocity, or looks ahead of it") {
  const bool nesterov = GENERATE(false, true);
  double velocity = 0;
  check_steps(SGD({0.1, 0.5, nesterov}), [&](double gradient) {
    velocity = 0.5 * velocity + gradient;
    return 0.1 * (nesterov ? gradient + 0.5 * velocity : velocity);
  });
}

TEST_CASE("Adam corrects both moments for their bias") {
  double m = 0, v = 0, time = 0;
  check_steps(Adam({0.1, 0.8, 0.9, 0.01}), [&](double gradient) {
    m += 0.2 * (gradient - m);
    v += 0.1 * (gradient * gradient - v);
    ++time;
    return 0.1 * std::sqrt(1 - std::pow(0.9, time)) / (1 - std::pow(0.8, time)) * m /
           (std::sqrt(v) + 0.01);
  });
}

TEST_CASE("AdamW also decays the weights") {
  Graph g;
  const Variable w = g.variable("w", Tensor::scalar(2.0));
  Session session(g);
  session.run(
      {.effects = {
           Adam({.learning_rate = 0.1, .epsilon = 0, .weight_decay = 0.5}).minimize(w * 3)}});
  CHECK_THAT(fetch(session, w), near({2 - 0.1 - 0.1 * 0.5 * 2}));
}

TEST_CASE("Adagrad divides by the root of the sum of squares") {
  double total = 0.3;
  check_steps(Adagrad({0.1, 0.3, 0.01}), [&](double gradient) {
    total += gradient * gradient;
    return 0.1 * gradient / std::sqrt(total + 0.01);
  });
}

TEST_CASE("RMSProp divides by the root of a moving mean of squares") {
  const double momentum = GENERATE(0.0, 0.5);
  double mean_square = 0, velocity = 0;
  check_steps(RMSProp({0.1, 0.8, momentum, 0.01}), [&](double gradient) {
    mean_square += 0.2 * (gradient * gradient - mean_square);
    return velocity = momentum * velocity + 0.1 * gradient / std::sqrt(mean_square + 0.01);
  });
}

TEST_CASE("a schedule gives each step its rate") {
  using namespace schedule;
  const auto [plan, rates] = GENERATE(table<Schedule, Numbers>({
      {linear(0.3, 0.1, 2), {0.3, 0.2, 0.1, 0.1, 0.1}},
      {cosine(0.4, 0, 3), {0.4, 0.3, 0.1, 0, 0}},
      {exponential(0.16, 0.25, 2), {0.16, 0.08, 0.04, 0.02, 0.01}},
      {piecewise(0.3, {{1, 0.2}, {3, 0.1}}), {0.3, 0.2, 0.2, 0.1, 0.1}},
      {warm_up(2, linear(0.2, 0, 2)), {0.1, 0.2, 0.2, 0.1, 0}},
  }));
  check_steps(SGD({plan}),
              [rate = rates.begin()](double gradient) mutable { return *rate++ * gradient; });
}

TEST_CASE("clipping bounds each element, and then the norm of all") {
  Graph g;
  const Variable a = g.variable("a", {}, init::zeros());
  Embedding b(2, 1, {.initializer = init::zeros()});
  const Value loss = a * 100 + sum(b(g.constant(Tensor::of<int>({1, 1, 1}))));
  Session session(g);
  session.run({.effects = {Clipped(SGD({1}), {.value = 4, .norm = 1}).minimize(loss)}});
  CHECK_THAT(fetch(session, a), near({-0.8}));
  CHECK_THAT(fetch(session, b.table()), near({0, -0.6}));
}

TEST_CASE("accumulated gradients give one step of their mean") {
  double m = 0;
  int count = 0;
  check_steps(Accumulated(SGD({0.1, 0.5}), 2),
              [&](double gradient) { return ++count % 2 ? 0 : 0.1 * (m = 0.5 * m + gradient); });
}

TEST_CASE("loss scaling keeps gradients that f16 would lose, and skips steps that overflow") {
  Graph g;
  const Value x = g.input("x", f32, {1, 1});
  Dense dense(1, {.use_bias = false, .initializer = init::zeros()});
  const Value loss = sum(cast(dense(cast(x, f16)), f32)) * 0x1p-28;
  const Effect update =
      LossScaled(SGD({0x1p28}), {.initial = 0x1p30, .growth_interval = 2}).minimize(loss);
  CHECK(dense.kernel().dtype() == f32);
  Session session(g);
  const auto step = [&](float input) {
    session.run({.feeds = {{x, Tensor::of<float>({input}, {1, 1})}}, .effects = {update}});
    return Numbers{fetch(session, dense.kernel())[0],
                   get_variable(session, "loss_scale").item<float>()};
  };
  CHECK(step(1) == Numbers{-1, 0x1p30});
  CHECK(step(1) == Numbers{-2, 0x1p31});
  CHECK(step(10'000) == Numbers{-2, 0x1p30});
  CHECK(step(10'000) == Numbers{-10'002, 0x1p30});
}

TEST_CASE("Adagrad adds an embedding's repeated rows before it squares them") {
  Graph g;
  Embedding embedding(3, 1, {.initializer = init::ones()});
  const Value loss = sum(embedding(g.constant(Tensor::of<int>({2, 0, 2, 2, 2}))));
  Session session(g);
  session.run({.effects = {Adagrad({1, 9, 0}).minimize(loss)}});
  CHECK_THAT(fetch(session, embedding.table()), near({1 - 1 / std::sqrt(10), 1, 0.2}));
  CHECK(numbers_in(get_variable(session, "adagrad/embedding/table/squares")) == Numbers{10, 9, 25});
}

TEST_CASE("every gradient is taken before any variable changes") {
  Graph g;
  const Variable a = g.variable("a", Tensor::scalar(2.0)), b = g.variable("b", Tensor::scalar(3.0));
  const Effect update = SGD({.learning_rate = 1}).apply({b, a}, {a, b});
  Session session(g, {.optimize = GENERATE(true, false)});
  session.run({.effects = {update}});
  CHECK(fetch(session, stack({a, b})) == Numbers{-1, 1});
}

TEST_CASE("the learning rate can be fed, and frozen variables stay") {
  Graph g;
  const Variable w = g.variable("w", {}, init::ones()), other = g.variable("o", {}, init::ones());
  const Variable frozen = g.variable("frozen", {}, init::ones(), {.trainable = false});
  const Value rate = g.input("rate", f64, {}), loss = w * frozen + other;
  SGD sgd({.learning_rate = rate});
  Session session(g);
  session.prepare({{rate}, {}, {sgd.minimize(loss)}})({Tensor::scalar(0.5)});
  session.prepare({{rate}, {}, {sgd.minimize(loss, {w})}})({Tensor::scalar(0.25)});
  CHECK(fetch(session, stack({w, other, frozen})) == Numbers{0.25, 0.5, 1});
}

TEST_CASE("an embedding's repeated rows add up, and its other rows stay") {
  Graph g;
  Embedding embedding(3, 1, {.initializer = init::ones()});
  const Value loss = sum(embedding(g.constant(Tensor::of<int>({2, 0, 2}))));
  const Effect update = SGD({0.25, GENERATE(0.0, 0.9)}).minimize(loss);
  Session session(g);
  session.run({.effects = {update}});
  CHECK(fetch(session, embedding.table()) == Numbers{0.75, 1, 0.5});
}

TEST_CASE("an optimiser's calls share its state, which is f32 for 16-bit variables") {
  Graph g;
  const Variable w = g.variable("w", {}, init::ones(), {f16});
  Adam adam({.learning_rate = 0.25});
  // The square of this gradient is too small for f16.
  const Effect first = adam.minimize(w * 0x1p-13), second = adam.minimize(w * 0x1p-13);
  std::vector<std::string> names;
  for (const Variable& variable : g.variables()) names.push_back(variable.name());
  CHECK(names == std::vector<std::string>{"w", "adam/steps", "adam/w/m", "adam/w/v"});
  Session session(g);
  session.run({.effects = {first}});
  session.run({.effects = {second}});
  CHECK_THAT(fetch(session, w), near({0.5}, 0.02));
}

TEST_CASE("copies of a wrapped optimiser have states of their own") {
  Graph g;
  const Variable w = g.variable("w", {}, init::ones());
  Clipped first(Adam(), {.norm = 1}), second = first;
  first.minimize(square(w));
  const std::size_t with_one = g.variables().size();
  second.minimize(square(w));
  CHECK(g.variables().size() == 2 * with_one - 1);
}

TEST_CASE("an optimiser refuses what it cannot do, at the caller's line") {
  Graph g;
  const Variable w = g.variable("w", {2}, init::ones());
  const Value x = g.input("x", f32, {3});
  CHECK_THROWS_WITH(SGD().minimize(sum(x)),
                    Contains("optimizers_test.cc") && Contains("no trainable variable"));
  CHECK_THROWS_WITH(SGD().apply({x}, {w}), Contains("is f32[2] but its gradient is f32[3]"));
  CHECK_THROWS_WITH(SGD().apply({w}, {w, w}), Contains("1 gradients for 2 variables"));
  CHECK_THROWS_WITH(SGD().apply({w, w}, {w, w}), Contains("listed twice"));
  CHECK_THROWS_WITH(SGD({.learning_rate = x}).minimize(sum(w)), Contains("must be a scalar"));
  CHECK_THROWS_WITH(Adam({.beta2 = 1}).minimize(sum(w)), Contains("beta2"));
  CHECK_THROWS_WITH(Adam({.epsilon = -1}).minimize(sum(w)), Contains("epsilon"));

  Adam adam;
  adam.minimize(sum(w));
  CHECK_THROWS_WITH(adam.minimize(Graph().variable("w", {2}, init::ones())),
                    Contains("another graph"));
}

TEST_CASE("a network of every layer learns to tell which half of an image is brighter") {
  Graph g;
  const Value images = random_normal(g, {64, 4, 4, 1});
  const Value labels = argmax(sum(reshape(images, {64, 2, 8}), {.axes = Dims{2}}));
  Conv2D conv(8, {3, 3}, {.padding = Padding::same});
  BatchNorm batch_norm({.momentum = 0.9});
  LayerNorm layer_norm;
  Dense dense(2);
  const auto logits = [&](Mode mode) {
    const Value features = reshape(avg_pool(relu(batch_norm(conv(images), mode))), {-1, 32});
    return dense(Dropout(0.1)(layer_norm(features), mode));
  };
  const Value loss = mean(sparse_softmax_cross_entropy(logits(Mode::training), labels));
  const Value accuracy = mean(cast(equal(argmax(logits(Mode::inference)), labels), f32));
  Session session(g);
  const Step train = session.prepare({.effects = {Adam({.learning_rate = 0.01}).minimize(loss)}});
  for (int step = 0; step < 300; ++step) train();
  double total = 0;
  for (int batch = 0; batch < 10; ++batch) total += fetch(session, accuracy)[0];
  CHECK(total / 10 > 0.9);
}

}  // namespace
}  // namespace weft::testing
