#include <atomic>
#include <iterator>
#include <thread>

#include "model/fixtures.h"

namespace weft::test {
namespace {

TEST_CASE_METHOD(Affine, "a SavedModel has the variables' present values, and can be trained on") {
  const Effect update = Adam().minimize(sum(y));
  session.run({.effects = {scale.assign_add(1)}});
  session.save(folder / "a/b/", signature);

  const Model model(folder / "a/b");
  CHECK(call(model, {1, 2}) == Floats{13, 18});
  const Variables variables = model.graph().variables();
  REQUIRE(variables.size() == 2);
  CHECK((variables[0].name() == "scale" && variables[0].trainable() && !variables[1].trainable()));
  CHECK_THROWS(model.graph().node(update.name()));

  const Signature& loaded = model.signature();
  const Effect step = SGD({.learning_rate = 1}).minimize(sum(loaded.output("out")));
  model.session().run(
      {.feeds = {{loaded.input("in"), Tensor::of(Floats{1, 2})}}, .effects = {step}});
  model.save(folder / "a/b");
  CHECK(call(Model(folder / "a/b"), {1, 2}) == Floats{12, 14});
  CHECK(std::distance(fs::directory_iterator(folder / "a"), {}) == 1);
}

TEST_CASE_METHOD(Affine, "calls by name say which names there are") {
  const Model model(session, {{default_signature, signature}});
  CHECK(floats(model.prepare({"in"}, {"out"})({Tensor::of(Floats{0, 1})})[0]) == Floats{10, 13});
  CHECK_THROWS_WITH(model({}), Contains("needs the input \"in\""));
  CHECK_THROWS_WITH(model({{"x", Tensor(f32, {2})}}), Contains("it has \"in\""));
  CHECK(call(Model(session, {{default_signature, {{{"in", x}, {"same", x}}, signature.outputs}}}),
             {0, 0}) == Floats{10, 10});
  CHECK_THROWS_WITH(model.signature("other"), Contains("\"serving_default\""));
  CHECK_THROWS_WITH(Model(Session(Graph()), {{"s", signature}}), Contains("session's graph"));
}

TEST_CASE_METHOD(Affine, "one signature may feed what another computes") {
  const Value z = y * 2;
  const Signature tail{.inputs = {{"in", y}}, .outputs = {{"out", z}}};
  const bool freezes = GENERATE(false, true);
  const auto reloaded = [&](const Signatures& signatures) {
    const Model model(session, signatures);
    (freezes ? model.frozen() : model).save(folder / "model");
    return Model(folder / "model");
  };
  const Model both = reloaded({{default_signature, tail}, {"whole", {{{"x", x}}, {{"z", z}}}}});
  CHECK(call(both, {1, 2}) == Floats{2, 4});
  CHECK(floats(both({{"x", Tensor::of(Floats{1, 2})}}, "whole").at("z")) == Floats{24, 32});

  const Model alone = reloaded({{default_signature, tail}});
  CHECK(call(alone, {1, 2}) == Floats{2, 4});
  CHECK(alone.graph().variables().empty());
}

TEST_CASE_METHOD(Affine, "a save that fails leaves what was there") {
  session.save(folder / "model", signature);
  CHECK_THROWS_WITH(session.save(folder / "model", {.outputs = {{"out", y}}}),
                    Contains("\"x\"") && Contains("not one of its inputs"));
  folder.write("model/notes.txt", "precious");
  CHECK_THROWS_WITH(session.save(folder / "model", signature), Contains("notes.txt"));
  CHECK_THROWS_WITH(session.save(folder / "model/notes.txt", signature), Contains("is a file"));
  CHECK_THROWS_WITH(session.save(folder.path(), signature), Contains("will not replace"));
  CHECK(read_file(folder / "model/notes.txt") == "precious");
  CHECK(call(Model(folder / "model"), {1, 1}) == Floats{12, 13});
}

TEST_CASE_METHOD(Affine, "freezing reaches into loops and branches") {
  const Values last = while_loop(
      {graph.constant(Tensor::scalar(0)), x}, [](const Values& v) { return v[0] < 3; },
      [&](const Values& v) -> Values {
        return {v[0] + 1,
                cond(
                    equal(v[0], 1), [&] { return v[1] + shift; }, [&] { return v[1] * scale; })};
      });
  const Value picked = apply("ResourceGather", {scale.handle(), graph.constant(Tensor::scalar(1))},
                             {{"dtype", f32}})[0];
  const Model frozen =
      Model(session, {{default_signature, {{{"in", x}}, {{"out", last[1] + picked}}}}}).frozen();
  set_variable(session, "shift", Tensor::scalar(0.f));
  CHECK(call(frozen, {1, 2}) == Floats{27, 51});

  frozen.save(folder / "frozen.pbtxt");
  CHECK_THAT(read_file(folder / "frozen.pbtxt"),
             !Contains("DT_RESOURCE") && !Contains("VarHandleOp"));
  const Model loaded(folder / "frozen.pbtxt");
  CHECK(floats(
            loaded.session().run({.feeds = {{loaded.graph().value("in"), Tensor::of(Floats{1, 2})}},
                                  .fetches = {loaded.graph().value("out")}})[0]) == Floats{27, 51});
}

TEST_CASE_METHOD(Affine, "a signature that changes a variable can be saved, but not frozen") {
  Value counted;
  {
    const auto after = graph.after({shift.assign_add(1)});
    counted = x + shift;
  }
  const Model model(session, {{default_signature, {{{"in", x}}, {{"out", counted}}}}});
  CHECK_THROWS_WITH(model.frozen(), Contains("changes the variable \"shift\""));
  model.save(folder / "model");
  const Model loaded(folder / "model");
  CHECK(call(loaded, {0, 0}) == Floats{11, 11});
  CHECK(call(loaded, {0, 0}) == Floats{12, 12});
}

TEST_CASE("tables are saved and frozen with their entries") {
  const ScratchFolder folder;
  Graph graph;
  const char* op = GENERATE("HashTableV2", "MutableHashTableV2");
  const Value table = graph.apply(op, {}, {{"key_dtype", i32}, {"value_dtype", f32}})[0];
  const Value in = graph.input("keys", f32, {dynamic});
  const Value out =
      apply("LookupTableFindV2", {table, cast(in, i32), graph.constant(Tensor::scalar(-1.f))})[0];
  const Model model(Session(graph), {{default_signature, {{{"in", in}}, {{"out", out}}}}});
  if (op[0] == 'H') CHECK_THROWS_WITH(model.save(folder / "model"), Contains("not initialized"));

  const Values entries{table, graph.constant(Tensor::of<int>({4, 5})),
                       graph.constant(Tensor::of(Floats{40, 50}))};
  model.session().run({.effects = {graph.effect("LookupTableImportV2", entries)}});
  model.save(folder / "model");
  CHECK(call(Model(folder / "model"), {5, 6}) == Floats{50, -1});
  CHECK(call(model.frozen(), {5, 6}) == Floats{50, -1});
  model.frozen().save(folder / "frozen");
  CHECK(call(Model(folder / "frozen"), {4}) == Floats{40});
}

TEST_CASE_METHOD(Affine, "a GraphDef keeps the variables' values") {
  set_variable(session, "shift", Tensor::scalar(5.f));
  const Signatures signatures =
      GENERATE(0, 1) ? Signatures{{default_signature, signature}} : Signatures();
  Model(session, signatures).save(folder / "first.pb");
  Model(folder / "first.pb").save(folder / "second.pbtxt");
  const Model loaded(folder / "second.pbtxt");
  const Graph its = loaded.graph();
  CHECK(floats(loaded.session().run({{{its.value("x"), Tensor::of(Floats{1, 1})}},
                                     {its.value(y.name())}})[0]) == Floats{7, 8});
}

TEST_CASE_METHOD(Affine, "a model that is loaded while it is replaced is of one version") {
  const auto save = [&](int version) {
    Graph own;
    const Value in = own.input("x", f32, {1});
    const Value out = in * version - own.variable("w", Tensor::scalar<float>(version));
    Session(own).save(folder / "model", {{{"in", in}}, {{"out", out}}});
  };
  save(1);
  std::atomic<bool> is_done = false;
  const std::jthread saver([&] {
    for (int version = 2; version < 60; ++version) save(version);
    is_done = true;
  });
  do {
    CHECK(call(Model(folder / "model"), {1}) == Floats{0});
  } while (!is_done);
}

}  // namespace
}  // namespace weft::test
