#include <cmath>

#include "train/numbers.h"
#include "weft/weft.h"

namespace weft::testing {
namespace {

double logistic(double x) { return 1 / (1 + std::exp(-x)); }

Value doubles(Graph g, const Numbers& values, const Shape& shape) {
  return g.constant(Tensor::of(values, shape));
}

// 0.1, 0.2, ...
Value tenths(Graph& g, DType dtype, const Shape& shape) {
  return reshape(cast(range(g.constant(Tensor::scalar(1)), shape.count() + 1), dtype) / 10,
                 shape.dims());
}

TEST_CASE("an LSTM follows its equations, and a short sequence keeps its state") {
  Graph g;
  const RecurrentOutputs y = LSTM(1, {.initializer = tenths})(
      doubles(g, {1, -2, 1, 9}, {2, 2, 1}), {.lengths = g.constant(Tensor::of<int>({2, 1}))});
  Numbers outputs, memories;
  for (double h = 0, c = 0; const double x : {1, -2}) {
    c = logistic(0.2 * (x + h) + 1) * c + logistic(0.1 * (x + h)) * std::tanh(0.3 * (x + h));
    outputs.push_back(h = logistic(0.4 * (x + h)) * std::tanh(c));
    memories.push_back(c);
  }
  Session session(g, {.optimize = GENERATE(true, false)});
  CHECK(y.sequence.shape() == Shape{2, 2, 1});
  CHECK_THAT(fetch(session, y.sequence), near({outputs[0], outputs[1], outputs[0], 0}));
  CHECK_THAT(fetch(session, y.state[1]), near({memories[1], memories[0]}));
}

TEST_CASE("a GRU follows its equations, in a loop and step by step") {
  Graph g;
  GRU gru(1, {.initializer = tenths});
  const Value looped = gru(doubles(g, {1, -2}, {1, 2, 1})).state[0];
  const Value stepped =
      gru.step(doubles(g, {-2}, {1, 1}), gru.step(doubles(g, {1}, {1, 1}), {}))[0];
  double h = 0;
  for (const double x : {1, -2}) {
    const double keep = logistic(0.1 * (x + h));
    h = keep * h + (1 - keep) * std::tanh(0.3 * x + logistic(0.2 * (x + h)) * 0.3 * h);
  }
  Session session(g);
  CHECK_THAT(fetch(session, concat({looped, stepped}, 0)), near({h, h}));
  CHECK_THROWS_WITH(gru.step(doubles(g, {1}, {1, 1}), {looped, looped}),
                    Catch::Contains("must have 1 parts"));
}

TEST_CASE("attention weighs the values that each query may see") {
  Graph g;
  const Value queries = doubles(g, {0, std::log(3)}, {1, 2, 1, 1});
  const Value keys = doubles(g, {0, 1, 0}, {1, 3, 1, 1}),
              values = doubles(g, {10, 20, 60}, {1, 3, 1, 1});
  const Value mask = g.constant(Tensor::of<bool>({false, true, true}));
  Session session(g);
  CHECK_THAT(fetch(session, scaled_dot_product_attention(queries, keys, values)), near({30, 26}));
  CHECK_THAT(fetch(session, scaled_dot_product_attention(queries, keys, values, true)),
             near({15, 26}));
  CHECK_THAT(fetch(session, scaled_dot_product_attention(queries, keys, values, true, mask)),
             near({20, 30}));
  const Value only_last = g.constant(Tensor::of<bool>({false, false, true}));
  CHECK_THAT(fetch(session, scaled_dot_product_attention(queries, keys, values, true, only_last)),
             near({0, 60}));
}

TEST_CASE("an attention layer gives from its cache what it gives for a whole sequence") {
  Graph g;
  const Value x = g.variable("x", {2, 5, 8}, init::normal());
  Attention attention(4, {.causal = true,
                          .use_bias = false,
                          .key_heads = 2,
                          .rope = RopeOptions(),
                          .window = 3,
                          .dropout = 0.5,
                          .cache_capacity = 8});
  const Value whole = attention(x);
  const auto from = [&](int first, int end) {
    return attention(x[{Slice{}, Slice{first, end}}], {.position = full(g, {}, first)});
  };
  Session session(g);
  for (const auto& [first, end] : {std::pair{0, 3}, {3, 4}, {4, 5}})
    CHECK_THAT(fetch(session, from(first, end)),
               near(fetch(session, whole[{Slice{}, Slice{first, end}}])));
  CHECK(fetch(session, attention(x, {.mode = Mode::training})) != fetch(session, whole));
  CHECK(trainable_variables(whole).size() == 5);
}

TEST_CASE("sequence layers have the right gradients") {
  const auto layers = [](const Values& x) {
    const Value recurrent = GRU(4)(LSTM(3)(x[0]).sequence).sequence;
    return Attention(2)(Attention(2, {.causal = true})(recurrent), {.memory = x[0]});
  };
  CHECK(check_gradients(layers, {Tensor::of<double>(
                                    {.1, -.5, .9, .3, -1, .2, .7, .4, -.8, 0, 1, -.3}, {2, 3, 2})})
            .passed);
}

TEST_CASE("a locally connected layer has weights for each position") {
  Graph g;
  const Value y =
      LocallyConnected(1, {1, 2}, {.initializer = tenths})(doubles(g, {1, 10, 100}, {1, 1, 3, 1}));
  Session session(g);
  CHECK_THAT(fetch(session, y), near({0.1 + 2, 3 + 40}));
}

TEST_CASE("a sampled softmax estimates the full loss, with sparse gradients") {
  Graph g;
  SampledSoftmax layer(500, 200, {.initializer = init::normal(0.3)});
  const Value x = g.constant(Tensor::of<float>({1, -1, 2, 0.5}, {2, 2})),
              labels = g.constant(Tensor::of<int>({0, 321}));
  const Value sampled = layer.loss(x, labels);
  CHECK(sparse_rows(gradients(sampled, layer.kernel())[0]).has_value());
  Session session(g);
  Numbers means(2);
  for (int i = 0; i < 400; ++i) means[i % 2] += fetch(session, sampled)[i % 2] / 200;
  CHECK_THAT(means,
             near(fetch(session, sparse_softmax_cross_entropy(layer.logits(x), labels)), 0.05));
}

}  // namespace
}  // namespace weft::testing
