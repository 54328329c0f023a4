#include "weft/layers.h"

#include <algorithm>
#include <cmath>

#include "train/numbers.h"
#include "weft/gradients.h"
#include "weft/ops/array.h"
#include "weft/ops/math.h"
#include "weft/weights.h"

namespace weft::testing {
namespace {

using Catch::Contains;

Value floats(Graph g, const Numbers& numbers, const Shape& shape, DType dtype = f32) {
  return g.constant(Tensor::of(numbers, shape).cast(dtype));
}

// 1, 2, 3, ...
Value counting(Graph& g, DType dtype, const Shape& shape) {
  return reshape(range(floats(g, {1}, {}, dtype), shape.count() + 1), shape.dims());
}

TEST_CASE("a dense layer works along the last axis of any rank") {
  const Shape shape = GENERATE(Shape{2}, Shape{1, 2}, Shape{1, 1, 1, 2});
  Graph g;
  Dense dense(3, {.initializer = counting});
  const Value y = dense(floats(g, {1, 10}, shape));
  Session session(g);
  session.run({.effects = {dense.bias().assign(floats(g, {0.5, 0, -1}, {3}))}});
  CHECK(y.shape().rank() == shape.rank());
  CHECK(fetch(session, y) == Numbers{41.5, 52, 62});
}

TEST_CASE("a layer's calls share its variables, and other layers get names of their own") {
  Graph g;
  const Value x = g.input("x", f32, {dynamic, 4});
  Dense first(4), second(2, {.use_bias = false});
  second(first(first(x)));
  std::vector<std::string> names;
  for (const Variable& variable : g.variables()) names.push_back(variable.name());
  CHECK(names == std::vector<std::string>{"dense/kernel", "dense/bias", "dense_1/kernel"});
  CHECK_THROWS_WITH(first(second(x)), Contains("made as [4,4], but this input needs [2,4]"));
}

TEST_CASE("a layer refuses what it cannot take, at the caller's line") {
  Graph g;
  const Value images = g.input("images", f32, {dynamic, 8, 8, 4});
  CHECK_THROWS_WITH(Dense(2)(g.input("x", f32, {2, dynamic})),
                    Contains("layers_test.cc") && Contains("last size is known"));
  CHECK_THROWS_WITH(Dense(2)(g.input("n", i32, {2, 2})), Contains("must be floats"));
  CHECK_THROWS_WITH(Dense(0)(images), Contains("size of 0"));
  CHECK_THROWS_WITH(Conv2D(6, {3, 3}, {.groups = 3})(images), Contains("3 groups must divide"));
  CHECK_THROWS_WITH(Conv2D(6, {3, 3}, {.strides = {0, 1}})(images), Contains("layers_test.cc"));
  CHECK_THROWS_WITH(Dropout(1)(images, Mode::training), Contains("[0, 1)"));
  CHECK_THROWS_WITH(LayerNorm({.epsilon = -1})(images), Contains("epsilon"));
  CHECK_THROWS_WITH(Embedding(3, 2)(images), Contains("f32"));

  Dense dense(2);
  dense(images);
  CHECK_THROWS_WITH(dense(Graph().input("x", f32, {2, 4})), Contains("another graph"));
}

TEST_CASE("a convolution layer passes on its groups, strides, dilations and padding") {
  Graph g;
  const Value x = counting(g, f32, {1, 1, 3, 2});
  const Value grouped =
      Conv2D(2, {1, 2}, {.dilations = {1, 2}, .groups = 2, .initializer = counting})(x);
  const Value strided =
      Conv2D(1, {1, 2}, {.strides = {1, 2}, .padding = Padding::same, .initializer = counting})(x);
  Session session(g);
  CHECK(fetch(session, grouped) == Numbers{1 * 1 + 5 * 3, 2 * 2 + 6 * 4});
  CHECK(fetch(session, strided) == Numbers{1 + 4 + 9 + 16, 5 + 12});
}

TEST_CASE("batch norm trains on the batch, and infers on the averages that training moved") {
  const Shape shape = GENERATE(Shape{2, 2}, Shape{1, 2, 1, 2});
  const DType dtype = GENERATE(f32, f64, f16);
  const double margin = dtype == f16 ? 1e-2 : 1e-5;
  Graph g;
  const Value x = floats(g, {1, 10, 3, 30}, shape, dtype);
  BatchNorm norm({.momentum = 0.75, .epsilon = 0});
  const Value trained = norm(x, Mode::training), inferred = norm(x, Mode::inference);
  CHECK(trained.dtype() == dtype);
  Session session(g);
  CHECK_THAT(fetch(session, inferred), near({1, 10, 3, 30}, margin));
  CHECK_THAT(fetch(session, trained), near({-1, -1, 1, 1}, margin));
  CHECK_THAT(fetch(session, norm.moving_mean()), near({0.5, 5}));
  CHECK_THAT(fetch(session, norm.moving_variance()), near({1.25, 50.75}));
  const double first = std::sqrt(1.25), second = std::sqrt(50.75);
  CHECK_THAT(fetch(session, inferred),
             near({0.5 / first, 5 / second, 2.5 / first, 25 / second}, margin));
  CHECK(trainable_variables(sum(trained)).size() == 2);
}

TEST_CASE("layer norm normalises each row") {
  Graph g;
  LayerNorm norm({.epsilon = 3});
  const Value y = norm(floats(g, {1, 3, 500, 500}, {2, 2}, GENERATE(f32, f16)));
  Session session(g);
  session.run({.effects = {norm.scale().assign(floats(g, {2, 4}, {2})),
                           norm.offset().assign(floats(g, {0, 1}, {2}))}});
  CHECK_THAT(fetch(session, y), near({-1, 3, 0, 1}));
}

TEST_CASE("dropout draws a new mask on each step, and its gradient uses the same one") {
  Graph g;
  const Value x = floats(g, Numbers(10'000, 1), {100, 100});
  const Dropout dropout(0.2);
  CHECK(dropout(x, Mode::inference).name() == x.name());
  const Value y = dropout(x, Mode::training), other = dropout(x, Mode::training);
  Session session(g);
  const Tensors found = session.run({.fetches = {y, gradients(y, x)[0], other}});
  const Numbers kept = numbers_in(found[0]);
  const auto dropped = std::ranges::count(kept, 0.0);
  CHECK(dropped == Approx(2000).margin(160));
  CHECK(std::ranges::count(kept, 1.25) == 10'000 - dropped);
  CHECK((numbers_in(found[1]) == kept));
  CHECK((numbers_in(found[2]) != kept));
  CHECK((fetch(session, y) != kept));
}

TEST_CASE("an embedding looks rows up, and its gradient is sparse") {
  Graph g;
  const Value ids = g.input("ids", i32, {dynamic, dynamic});
  Embedding embedding(3, 2, {.initializer = counting});
  const Value y = embedding(ids);
  CHECK(y.shape() == Shape{dynamic, dynamic, 2});
  CHECK(sparse_rows(gradients(y, embedding.table())[0]).has_value());
  const Step step = Session(g).prepare({{ids}, {y}});
  CHECK(numbers_in(step({Tensor::of<int>({2, 0}, {1, 2})})[0]) == Numbers{5, 6, 1, 2});
  CHECK_THROWS_WITH(step({Tensor::of<int>({3}, {1, 1})}), Contains("embedding"));
}

TEST_CASE("the functions for networks pass on their options") {
  Graph g;
  const Value x = counting(g, f32, {1, 2, 3, 1}), logits = floats(g, {0, std::log(3.0)}, {1, 2});
  Session session(g);
  CHECK(fetch(session, max_pool(x)) == Numbers{5});
  CHECK(fetch(session, max_pool(x, {.window = {1, 2}, .strides = Size2{1, 1}})) ==
        Numbers{2, 3, 5, 6});
  CHECK(fetch(session, avg_pool(x, {.padding = Padding::same})) == Numbers{3, 4.5});
  CHECK_THAT(fetch(session, gelu(floats(g, {-1, 2}, {2}))), near({-0.158655, 1.954500}));
  CHECK_THAT(fetch(session, softmax(logits)), near({0.25, 0.75}));
  CHECK_THAT(fetch(session, exp(log_softmax(logits))), near({0.25, 0.75}));
  CHECK_THAT(fetch(session, softmax_cross_entropy(logits, floats(g, {1, 0}, {1, 2}))),
             near({std::log(4.0)}));
}

TEST_CASE("batch norm infers rightly far from zero, also after a convolution") {
  Graph g;
  const Value x = g.input("x", f32, {1, 1, 1, 1});
  const Value image =
      GENERATE(false, true)
          ? conv2d(x, g.constant(Tensor::of(std::vector<float>(1, 1), {1, 1, 1, 1})))
          : x;
  const Value y = BatchNorm({.epsilon = 1e-3})(image, Mode::inference);
  Session session(g);
  set_variable(session, "batch_norm/moving_mean", Tensor::of<float>({1e6}));
  set_variable(session, "batch_norm/moving_variance", Tensor::of<float>({0.009}));
  const Tensor result =
      session.run({{{x, Tensor::of<float>({1e6 + 0.0625}, {1, 1, 1, 1})}}, {y}})[0];
  CHECK(result.data<float>()[0] == Approx(0.625));
}

}  // namespace
}  // namespace weft::testing
