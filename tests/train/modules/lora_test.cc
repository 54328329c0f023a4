#include "support/onnx_text.h"
#include "train/modules/kit.h"

namespace weft::testing {
namespace {

// Gives each B values, and returns each W + scale A B by plain loops.
Tensors disturb(const LoRA& lora, const Session& session, double scale = 1) {
  Tensors merged;
  for (const auto& [weight, a, b] : lora.adapters()) {
    set_variable(session, b.name(), noise(b.shape(), b.dtype()));
    Numbers sum = numbers_in(get_variable(session, weight.name()));
    const Numbers down = numbers_in(get_variable(session, a.name())),
                  up = numbers_in(get_variable(session, b.name()));
    const std::int64_t rank = b.shape()[0], columns = b.shape()[1];
    for (std::size_t i = 0; i < sum.size(); ++i) {
      for (std::int64_t r = 0; r < rank; ++r)
        sum[i] += scale * down[i / columns * rank + r] * up[r * columns + i % columns];
    }
    merged.push_back(Tensor::of(sum, weight.shape()).cast(weight.dtype()));
  }
  return merged;
}

using Use = std::function<Value(const Value& x, const Variable& w)>;

Value thrice(const Value& x, const Variable& w) {
  const auto next = [&](const Values& v) -> Values {
    return {v[0] + 1, cond(
                          equal(v[0], 1), [&] { return -v[1]; },
                          [&] { return tanh(matmul(matmul(v[1], w), w, {.transpose_b = true})); })};
  };
  return while_loop(
      {x.graph().constant(Tensor::scalar(0)), x}, [](const Values& v) { return v[0] < 3; },
      next)[1];
}

TEST_CASE("LoRA adapts every kind of use of a matrix, and merging keeps the results") {
  using V = const Value&;
  using W = const Variable&;
  const auto ids = [](V x) { return literal(x.graph(), {2, 0, 2}, {3}, i32); };
  const std::vector<Use> uses{
      [](V x, W w) { return matmul(x, w); },
      [](V x, W w) { return matmul(matmul(expand_dims(x, 0), w), w, {.transpose_b = true}); },
      [](V x, W w) {
        return matmul(matmul(x, w), transpose(w, {1, 0}));
      },
      [](V x, W w) {
        return einsum("bi,io->bo", {cast(x, f64), cast(w, f64)});
      },
      [](V x, W w) {
        return einsum("io,bo->bi", {w, matmul(x, w)});
      },
      [](V x, W w) {
        return einsum("bi,io->ob", {x, w});
      },
      [](V x, W w) { return matmul(w, matmul(x, w), {.transpose_b = true}); },
      [](V, W w) { return matmul(w, w, {.transpose_a = true}); },
      [&](V x, W w) { return gather(w, ids(x)); },
      [&](V x, W w) { return gather(w, ids(x), 1); },
      [&](V x, W w) {
        return apply("ResourceGather", {w.handle(), ids(x)}, {{"dtype", f32}})[0];
      },
      [](V, W w) { return exp(reshape(w, {-1})); },
      thrice,
  };
  const std::size_t number = GENERATE_COPY(Catch::Generators::range(std::size_t{0}, uses.size()));
  INFO("use " << number);
  const Tensor input = noise({2, 3}, f32);
  Graph g;
  const Variable w = g.variable("w", noise({3, 4}, f32));
  const Value y = uses[number](g.constant(input), w) * 2;
  Session session(g);
  const Numbers before = fetch(session, y);
  const LoRA lora(g, {"w"}, {.rank = 2, .alpha = 1});
  CHECK_THAT(fetch(session, y), near(before));
  CHECK(names_of(trainable_variables(y)) == Texts{"w.lora_A.weight", "w.lora_B.weight"});

  const Tensor merged = disturb(lora, session, 0.5)[0];
  Graph plain;
  const Variable whole = plain.variable("w", merged);
  const Value wanted = uses[number](plain.constant(input), whole) * 2;
  const Numbers expected = numbers_of(wanted);
  CHECK_THAT(fetch(session, y), near(expected, 1e-4));
  const Value a = plain.constant(get_variable(session, "w.lora_A.weight"));
  CHECK_THAT(
      fetch(session, gradients(y, lora.adapters()[0].b)[0]),
      near(numbers_of(0.5 * matmul(a, gradients(wanted, whole)[0], {.transpose_a = true})), 1e-4));

  const Value later = uses[number](g.constant(input), w) * 2;
  lora.extend();
  CHECK_THAT(fetch(session, later), near(expected, 1e-4));
  CHECK_THAT(fetch(session, y), near(expected, 1e-4));
  lora.merge(session);
  lora.merge(session);
  CHECK_THAT(fetch(session, w), near(numbers_in(merged)));
  CHECK_THAT(fetch(session, y), near(expected, 1e-4));
}

TEST_CASE("LoRA trains a module's adapters alone, and they are saved apart") {
  struct Net {
    Conv2D conv{4, {2, 2}};
    Dense head{3};
    WEFT_MEMBERS(conv, head)
  };
  Graph g;
  Module<Net> net;
  const Value y = net.head(tanh(net.conv(g.constant(noise({1, 3, 3, 2}, f32)))));
  const Value loss = mse_loss(y, g.constant(noise({1, 2, 2, 3}, f32)));
  const LoRA lora(g, {"*.weight"}, {.rank = 3});
  CHECK(names_of(lora.variables()) == Texts{"conv.lora_A.weight", "conv.lora_B.weight",
                                            "head.lora_A.weight", "head.lora_B.weight"});
  const Effect update = Adam({.learning_rate = 0.03}).minimize(loss);
  Session session(g);
  const Numbers kernel = fetch(session, net.conv.kernel());
  const double first = fetch(session, loss)[0];
  const Step train = session.prepare({.effects = {update}});
  for (int i = 0; i < 100; ++i) train({});
  CHECK(fetch(session, loss)[0] < first / 20);
  CHECK(fetch(session, net.conv.kernel()) == kernel);

  const ScratchFolder folder;
  save_weights(session, folder / "adapters.safetensors", lora.variables());
  Session other(g);
  CHECK(restore_weights(other, folder / "adapters.safetensors", {.allow_missing = true})
            .restored.size() == 4);
  CHECK_THAT(fetch(other, y), near(fetch(session, y)));
  lora.merge(other);
  CHECK_THAT(fetch(other, y), near(fetch(session, y)));
}

TEST_CASE("LoRA adapts an ONNX file's constants or variables, and the saved file has the update") {
  const ScratchFolder folder;
  const auto path = folder.write("m.onnx", test::onnx::model(test::onnx::dense_layer()));
  const Model model(path, {.trainable = GENERATE(Texts{}, Texts{"*"})});
  const LoRA lora(model.graph(), {GENERATE("layer.weight", "*layer/MatMul*")}, {.rank = 1});
  set_variable(model.session(), "layer.lora_A.weight", Tensor::of<float>({1, 2}, {2, 1}));
  set_variable(model.session(), "layer.lora_B.weight", Tensor::of<float>({10, 100}, {1, 2}));
  const NamedTensors inputs{{"x", Tensor::of<float>({1, 1}, {1, 2})}};
  const Numbers expected{4 + 30 + 1, 6 + 300 - 100};
  for (int round = 0; round < 2; ++round) {
    CHECK(numbers_in(model(inputs).at("y")) == expected);
    model.save(folder / "tuned.onnx");
    CHECK(numbers_in(Model(folder / "tuned.onnx")(inputs).at("y")) == expected);
    lora.merge(model.session());
  }
}

TEST_CASE("LoRA adapts a SavedModel, which is saved with its adapters") {
  const ScratchFolder folder;
  Graph g;
  const Value x = g.input("x", f32, {dynamic, 3});
  const Variable w = g.variable("w", noise({3, 4}, f32));
  const Value y = matmul(thrice(x, w), w);
  Session original(g);
  original.save(folder / "base", {{{"x", x}}, {{"y", y}}});
  const Model model(folder / "base");
  const LoRA lora(model.graph(), {"w"});
  set_variable(original, "w", disturb(lora, model.session())[0]);
  const Tensor input = noise({2, 3}, f32);
  const Numbers expected = numbers_in(original.run({.feeds = {{x, input}}, .fetches = {y}})[0]);
  model.save(folder / "tuned");
  for (const Model& tuned : {model, model.frozen(), Model(folder / "tuned")})
    CHECK_THAT(numbers_in(tuned({{"x", input}}).at("y")), near(expected, 1e-4));
}

TEST_CASE("LoRA refuses what it cannot adapt") {
  Graph g;
  Dense dense(2);
  const Value y = dense(literal(g, {1, 2}, {1, 2}, f32));
  CHECK_THROWS_WITH(LoRA(g, {"dense/kernal"}),
                    Contains("lora_test.cc") && Contains("did you mean \"dense/kernel\""));
  CHECK_THROWS_WITH(LoRA(g, {"dense/bias"}), Contains("no matrix"));
  CHECK_THROWS_WITH(LoRA(g, {}), Contains("name of a matrix"));
  CHECK_THROWS_WITH(LoRA(g, {"*"}, {.rank = 0}), Contains("rank"));
  const LoRA lora(g, {"dense/kernel"}, {.freezes_others = false});
  CHECK(trainable_variables(y).size() == 4);
  CHECK_THROWS_WITH(LoRA(g, {"dense/kernel"}), Contains("already has"));
  CHECK_THROWS_WITH(lora.merge(Session(Graph())), Contains("another graph"));

  const auto change = [&] {
    dense.kernel().assign(0);
    return y;
  };
  cond(sum(y) > 0, change, [&] { return y; });
  CHECK_THROWS_WITH(lora.extend(), Contains("cannot be adapted"));
}

}  // namespace
}  // namespace weft::testing
