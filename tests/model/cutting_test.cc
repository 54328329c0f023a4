// A model is cut at tensors inside its functions.

#include "import/imported.h"
#include "model/fixtures.h"

namespace weft::test {
namespace {

std::string layer_text(std::string_view name, std::string_view op) {
  return cat("function { signature { name: '", name, "' is_stateful: true ",
             "input_arg { name: 'x' type: DT_FLOAT } input_arg { name: 'w' type: DT_RESOURCE } ",
             "output_arg { name: 'y' type: DT_FLOAT } }\n",
             body_text("read", "ReadVariableOp", {"w"}, attr_text("dtype", "type: DT_FLOAT")),
             body_text("mix", op, {"x", "read:value:0"}), body_text("flip", "Neg", {"mix:z:0"}),
             "ret { key: 'y' value: 'flip:y:0' } control_ret { key: 'read' value: 'read' } }\n");
}

// y = 2 * -(-(x * w) + w), as Keras spells it: each layer is a call, for which the model's call
// waits. That call also counts how often it has run.
struct Nested {
  Nested() {
    set_variable(session, "w", Tensor::of(Floats{2, 3}));
    set_variable(session, "runs", Tensor::scalar(0.F));
  }

  static std::string text() {
    const std::string type = attr_text("dtype", "type: DT_FLOAT");
    const std::string pair = attr_text("shape", "shape { dim { size: 2 } }");
    const std::string model = cat(
        "function { signature { name: 'model' is_stateful: true ",
        "input_arg { name: 'x' type: DT_FLOAT } input_arg { name: 'w' type: DT_RESOURCE } ",
        "input_arg { name: 'runs' type: DT_RESOURCE } output_arg { name: 'y' type: DT_FLOAT } }\n",
        body_text("first", "scale", {"x", "w"}), body_text("second", "shift", {"first:y:0", "w"}),
        body_text("one", "Const", {},
                  type + attr_text("value", "tensor { dtype: DT_FLOAT float_val: 1 }")),
        body_text("count", "AssignAddVariableOp", {"runs", "one:output:0"}, type),
        body_text("Identity", "Identity", {"second:y:0", "^first", "^second"}),
        "ret { key: 'y' value: 'Identity:output:0' } control_ret { key: 'c' value: 'count' } }\n");
    return node_text("x", "Placeholder", {}, type + pair) +
           node_text("w", "VarHandleOp", {}, type + pair) +
           node_text("runs", "VarHandleOp", {}, type + attr_text("shape", "shape {}")) +
           node_text("call", "model", {"x", "w", "runs"}) +
           node_text("y", "AddV2", {"call", "call"}) +
           library_text(layer_text("scale", "Mul") + layer_text("shift", "AddV2") + model);
  }

  Floats run(const Value& fed, const Floats& values, const Value& fetched) {
    return floats(session.run({.feeds = {{fed, Tensor::of(values)}}, .fetches = {fetched}})[0]);
  }
  float runs() const { return get_variable(session, "runs").item<float>(); }

  Graph graph = imported(text());
  Session session{graph};
  // These are older than any cut.
  const Value x = graph.value("x"), y = graph.value("y");
  ScratchFolder folder;
};

TEST_CASE_METHOD(Nested, "a tensor inside a call is fetched, and has its shape") {
  const Step before = session.prepare({.feeds = {x}, .fetches = {y}});
  const Value features = graph.value("call/first/mix");
  CHECK(features.name() == "call/first/mix");
  CHECK(features.shape() == Shape{2});
  CHECK(run(x, {1, 10}, features) == Floats{2, 30});
  CHECK(runs() == 0);

  const Tensors both =
      session.run({.feeds = {{x, Tensor::of(Floats{1, 10})}}, .fetches = {features, y}});
  CHECK(floats(both[1]) == Floats{0, 54});
  CHECK(runs() == 1);
  CHECK(floats(before({Tensor::of(Floats{1, 10})})[0]) == Floats{0, 54});
  CHECK(y.name() == "y");
  CHECK(run(x, {1, 10}, graph.value("call")) == Floats{0, 27});
  CHECK(run(x, {1, 10}, graph.value("call/first")) == Floats{-2, -30});
}

TEST_CASE_METHOD(Nested, "a tensor inside a call is fed in place of the layers before it") {
  CHECK(run(graph.value("call/second/mix"), {5, 6}, y) == Floats{-10, -12});
  CHECK(run(graph.value("call/first/flip:0"), {5, 6}, y) == Floats{-14, -18});
  CHECK(runs() == 2);
}

TEST_CASE_METHOD(Nested, "a gradient reaches a tensor inside a call") {
  CHECK(run(x, {1, 10}, gradients(sum(y), {graph.value("call/second/mix")})[0]) == Floats{-2, -2});
}

TEST_CASE_METHOD(Nested, "a new head on an inner tensor is trained and saved") {
  const Variable head = graph.variable("head", Tensor::of(Floats{1, 1}));
  const Value score = graph.value("call/first/mix") * head;
  const Effect update = SGD({.learning_rate = 0.5}).minimize(sum(score));
  session.run({.feeds = {{x, Tensor::of(Floats{1, 2})}}, .effects = {update}});
  CHECK(floats(get_variable(session, "head")) == Floats{0, -2});
  CHECK(floats(get_variable(session, "w")) == Floats{1.5, 2});

  session.save(folder / "tuned", {.inputs = {{"in", x}}, .outputs = {{"out", score}}});
  CHECK(call(Model(folder / "tuned"), {1, 1}) == Floats{0, -4});
}

TEST_CASE_METHOD(Nested, "a graph that has been cut is saved, whole or from the cut on") {
  const Value features = graph.value("call/first/flip");
  session.save(folder / "top", {.inputs = {{"in", features}}, .outputs = {{"out", y}}});
  CHECK(call(Model(folder / "top"), {5, 6}) == Floats{-14, -18});

  write_graph(graph, folder / "graph.pb");
  graph = read_graph(folder / "graph.pb");
  session = Session(graph);
  set_variable(session, "w", Tensor::of(Floats{1, 1}));
  set_variable(session, "runs", Tensor::scalar(0.F));
  CHECK(run(graph.value("x"), {2, 3}, graph.value("y")) == Floats{2, 4});
}

TEST_CASE_METHOD(Nested, "a call is opened outside the branch and the guards that look into it") {
  const Value is_positive = sum(x) > 0;
  const Value chosen = cond(
      is_positive,
      [&]() -> Values {
        const auto scope = graph.scope("branch");
        return {graph.value("call/first/mix") + 1};
      },
      [&]() -> Values { return {x}; })[0];
  CHECK(run(x, {1, 10}, chosen) == Floats{3, 31});
  CHECK(run(x, {1, 10}, y) == Floats{0, 54});
  CHECK_THROWS_WITH(graph.value(chosen.name() + "/AddV2"), Contains("inside a branch or loop"));
}

TEST_CASE_METHOD(Nested, "a wrong name inside a call lists the nearest, and changes nothing") {
  const std::size_t count = GraphAccess::state(graph).main.nodes.size();
  CHECK_THROWS_WITH(graph.value("call/first/mixx"), Contains("\"call/first/mix\""));
  CHECK(GraphAccess::state(graph).main.nodes.size() == count);
}

TEST_CASE("an opened call is still dead if an argument is") {
  const Graph graph =
      imported(placeholder_text("x") + placeholder_text("p", "DT_BOOL") +
               node_text("fork", "Switch", {"x", "p"}) + node_text("call", "f", {"fork:1"}) +
               node_text("y", "Merge", {"call", "fork"}) +
               library_text(function_text(
                   "f",
                   body_text("nine", "Const", {},
                             attr_text("dtype", "type: DT_FLOAT") +
                                 attr_text("value", "tensor { dtype: DT_FLOAT float_val: 9 }")),
                   "nine:output:0")));
  graph.value("call/nine");
  const bool is_taken = GENERATE(false, true);
  const Tensors results =
      Session(graph).run({.feeds = {{graph.value("x"), Tensor::scalar(1.F)},
                                    {graph.value("p"), Tensor::scalar(is_taken)}},
                          .fetches = {graph.value("y")}});
  CHECK(results[0].item<float>() == (is_taken ? 9 : 1));
}

}  // namespace
}  // namespace weft::test
