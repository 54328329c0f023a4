// ONNX graphs as a whole: names, functions, defects, limits and training.

#include <catch2/catch.hpp>

#include "support/elements.h"
#include "support/onnx_text.h"
#include "support/scratch_folder.h"
#include "weft/weft.h"

namespace weft::test::onnx {
namespace {

using Catch::Contains;

struct Opener {
  Model open(const std::string& graph, const ModelOptions& options = {},
             std::string_view rest = "") const {
    return Model(folder.write("m.onnx", model(graph, rest)), options);
  }

  ScratchFolder folder;
  Tensor ones = Tensor::of<float>({1, 1}, {1, 2});
};

std::string function(std::string_view name, std::string_view body) {
  return cat("functions { name: '", name,
             "' domain: 'own' opsets { version: 18 } inputs: 'a' outputs: 'b' ", body, " }");
}

std::string call(std::string_view name, std::string_view from, std::string_view to,
                 std::string_view rest = "") {
  return node(name, {from}, {to}, cat("domain: 'own' ", rest));
}

TEST_CASE_METHOD(Opener,
                 "inputs and outputs go by the file's names, and symbolic sizes are dynamic") {
  const Model model = open(dense_layer() + output("sum"));
  CHECK(model.signature().input("x").shape() == Shape{dynamic, 2});
  CHECK(model.signature().output_order == Texts{"y", "sum"});
  CHECK(numbers_in(model({{"x", ones}}).at("y")) == Numbers{5, 0});
  CHECK(model({{"x", Tensor(f32, {3, 2})}}).at("y").shape() == Shape{3, 2});
}

TEST_CASE_METHOD(Opener, "any tensor can be fetched or fed by its name in the file") {
  const Model model = open(dense_layer());
  const Value product = model.graph().value("/layer/MatMul:0"), x = model.signature().input("x");
  CHECK(numbers_in(model.session().prepare({.feeds = {x}, .fetches = {product}})({ones})[0]) ==
        Numbers{4, 6});
  CHECK(numbers_in(model.session().prepare(
            {.feeds = {product}, .fetches = {model.signature().output("y")}})({ones})[0]) ==
        Numbers{2, 0});
}

TEST_CASE_METHOD(Opener, "an initialiser that is also an input is its default") {
  const Model model = open(dense_layer() + input("layer.bias", {2}));
  CHECK(numbers_in(model({{"x", ones}}).at("y")) == Numbers{5, 0});
  CHECK(numbers_in(model({{"x", ones}, {"layer.bias", Tensor(f32, {2})}}).at("y")) ==
        Numbers{4, 6});
}

TEST_CASE_METHOD(Opener, "nodes may come in any order, but must form a graph") {
  const std::string ends = input("x", {1, 2}) + output("y");
  CHECK(numbers_in(
            open(ends + node("Neg", {"t"}, {"y"}) + node("Add", {"x", "x"}, {"t"}))({{"x", ones}})
                .at("y")) == Numbers{-2, -2});
  CHECK_THROWS_WITH(open(ends + node("Neg", {"t"}, {"y"}) + node("Neg", {"y"}, {"t"})),
                    Contains("cycle"));
  CHECK_THROWS_WITH(open(ends + node("Neg", {"t"}, {"y"})),
                    Contains("m.onnx") && Contains("tensor \"t\""));
  CHECK_THROWS_WITH(open(ends + node("Neg", {"x"}, {"y"}) + node("Abs", {"x"}, {"y"})),
                    Contains("two nodes write"));
}

TEST_CASE_METHOD(Opener,
                 "unknown ops fail only the steps that need them, and one error lists them all") {
  const Model model =
      open(dense_layer() + node("First", {"y"}, {"a"}, "name: 'one'") + node("Neg", {"a"}, {"b"}) +
           node("Second", {"b"}, {"c"}, "domain: 'com.example'") + "values " + typed("c", {1, 2}) +
           node("Neg", {"c"}, {"z"}) + output("z"));
  CHECK(numbers_in(model.prepare({"x"}, {"y"})({ones})[0]) == Numbers{5, 0});
  CHECK_THROWS_WITH(model.prepare({"x"}, {"z"}), Contains("UNIMPLEMENTED") && Contains("2 ops") &&
                                                     Contains("\"onnx::First\" at \"one\"") &&
                                                     Contains("com.example::Second"));
  const Step rest = model.session().prepare(
      {.feeds = {model.graph().value("c")}, .fetches = {model.signature().output("z")}});
  CHECK(numbers_in(rest({ones})[0]) == Numbers{-1, -1});

  for (const char* name : {"saved", "graph.pb"}) {
    CHECK_THROWS_WITH(model.save(folder / name),
                      Contains("UNIMPLEMENTED") && Contains("onnx::First"));
    CHECK(!std::filesystem::exists(folder / name));
  }
  const Signature known{model.signature().inputs, {{"y", model.signature().output("y")}}};
  Model(model.session(), {{default_signature, known}}).save(folder / "saved");
  CHECK(numbers_in(Model(folder / "saved")({{"x", ones}}).at("y")) == Numbers{5, 0});
}

TEST_CASE_METHOD(Opener, "an error names the file's node, and no line of weft") {
  const Model model = open(
      input("x", {dynamic, dynamic}) + node("MatMul", {"x", "x"}, {"y"}, "name: '/block/proj'") +
      node("Concat", {"x", "x"}, {"z"}, "name: 'join'") + output("y") + output("z"));
  CHECK_THROWS_WITH(model.prepare({"x"}, {"y"})({ones}),
                    Contains("block/proj") && !Contains(".cc"));
  CHECK_THROWS_WITH(model.prepare({"x"}, {"z"}),
                    Contains("onnx::Concat \"join\": needs the attribute axis"));
  CHECK_THROWS_WITH(
      Model(folder.write("new.onnx", onnx::model(dense_layer(), "", 99)))({{"x", ones}}),
      Contains("opset 99"));
}

TEST_CASE_METHOD(Opener, "a function takes its caller's attributes, or its own defaults") {
  const std::string leak = function(
      "Leak", "defaults { name: 'slope' real: 0.5 }" + node("Neg", {"a"}, {"t"}) +
                  node("LeakyRelu", {"t"}, {"b"}, attribute("alpha", "reference: 'slope'")));
  const Model model =
      open(input("x", {1, 2}) + call("Leak", "x", "y") +
               call("Leak", "x", "z", attribute("slope", "real: 4")) + output("y") + output("z"),
           {}, leak);
  const NamedTensors results = model({{"x", ones}});
  CHECK(numbers_in(results.at("y")) == Numbers{-0.5, -0.5});
  CHECK(numbers_in(results.at("z")) == Numbers{-4, -4});
}

TEST_CASE_METHOD(Opener, "functions that never end, or expand past the limit, are refused") {
  const std::string graph = input("x", {2}) + call("F0", "x", "y") + output("y");
  CHECK_THROWS_WITH(open(graph, {}, function("F0", call("F0", "a", "b"))),
                    Contains("call themselves"));
  std::string doubling = function("F40", node("Neg", {"a"}, {"b"}));
  for (int i = 0; i < 40; ++i)
    doubling +=
        function(cat('F', i), call(cat('F', i + 1), "a", "t") + call(cat('F', i + 1), "t", "b"));
  CHECK_THROWS_WITH(open(graph, {}, doubling),
                    Contains("RESOURCE_EXHAUSTED") && Contains("1000000 nodes"));
}

TEST_CASE_METHOD(Opener, "a loop runs any number of times, and has a gradient") {
  const Model model = open(power_loop());
  const Tensor x = Tensor::of<float>({2, 3});
  const auto run = [&](std::int64_t n) { return model({{"x", x}, {"n", Tensor::scalar(n)}}); };
  CHECK(numbers_in(run(2).at("all")) == Numbers{4, 9, 8, 27});
  CHECK(numbers_in(run(0).at("y")) == Numbers{2, 3});
  CHECK(run(0).at("all").count() == 0);
  const Signature& own = model.signature();
  const Step slope =
      model.session().prepare({.feeds = {own.input("x"), own.input("n")},
                               .fetches = gradients(own.output("y"), {own.input("x")})});
  CHECK(numbers_in(slope({x, Tensor::scalar<std::int64_t>(2)})[0]) == Numbers{12, 27});
}

TEST_CASE_METHOD(Opener, "chosen initialisers are trained, and saved in either format") {
  const Model model = open(dense_layer(), {.trainable = {"*.weight"}});
  const Variables variables = model.graph().variables();
  REQUIRE(variables.size() == 1);
  CHECK(variables[0].name() == "layer.weight");
  const Effect update = SGD({.learning_rate = 0.5}).minimize(sum(model.signature().output("y")));
  model.session().prepare({.feeds = {model.signature().input("x")}, .effects = {update}})({ones});
  for (const char* name : {"tuned.onnx", "tuned"}) {
    model.save(folder / name);
    CHECK(numbers_in(Model(folder / name)({{"x", ones}}).at("y")) == Numbers{4, 0});
  }
  CHECK(numbers_in(model.frozen()({{"x", ones}}).at("y")) == Numbers{4, 0});
  CHECK_THROWS_WITH(Model(folder / "tuned").save(folder / "other.onnx"),
                    Contains("opened from an ONNX file"));
}

TEST_CASE_METHOD(Opener, "an optimiser keeps state for an initialiser of any name") {
  const Model model =
      open(initializer("onnx::MatMul_7", {2}, "floats: [1, 2]") + output("onnx::MatMul_7"),
           {.trainable = {"*"}});
  CHECK(model.graph().variables().at(0).name() == "onnx__MatMul_7");
  const Effect update =
      Adam({.learning_rate = 0.5}).minimize(sum(model.signature().output("onnx::MatMul_7")));
  model.session().prepare({.effects = {update}})({});
  CHECK_THAT(numbers_in(model({}).at("onnx::MatMul_7")),
             Catch::Approx(Numbers{0.5, 1.5}).margin(1e-4));
}

TEST_CASE_METHOD(Opener, "a pattern leaves out what is not learned, and a wrong name is an error") {
  std::string graph = input("x", {1, 2}) + initializer("half", {}, "floats: 0.5") + output("y");
  for (const char* name : {"scale", "shift", "mean", "variance"})
    graph += initializer(name, {2}, "floats: [1, 1]");
  graph += node("BatchNormalization", {"x", "scale", "shift", "mean", "variance"}, {"t"}) +
           node("Mul", {"t", "half"}, {"y"});
  CHECK(open(graph, {.trainable = {"*"}}).graph().variables().size() == 2);
  CHECK(open(graph, {.trainable = {"half", "mean"}}).graph().variables().size() == 2);
  CHECK_THROWS_WITH(open(graph, {.trainable = {"scael"}}),
                    Contains("NOT_FOUND") && Contains("did you mean \"scale\""));
}

const std::string sequence_type =
    "sequence { content { tensor { element_type: 1 shape { dims {} } } } }";

TEST_CASE_METHOD(Opener, "sequences are fed and fetched as lists") {
  const Model model =
      open("inputs { name: 'parts' type { " + sequence_type + " } }" + input("x", {2}) +
           node("SequenceInsert", {"parts", "x"}, {"more"}) +
           node("ConcatFromSequence", {"more"}, {"joined"}, attribute("axis", "integer: 0")) +
           output("more") + output("joined"));
  const Tensor x = Tensor::of<float>({4, 5});
  const auto run = [&](const Tensor& parts) { return model({{"parts", parts}, {"x", x}}); };
  const NamedTensors results =
      run(list_tensor(f32, {Tensor::of<float>({1}), Tensor::of<float>({2, 3})}));
  CHECK(numbers_in(results.at("joined")) == Numbers{1, 2, 3, 4, 5});
  const Tensors more = list_elements(results.at("more"));
  REQUIRE(more.size() == 3);
  CHECK(numbers_in(more[1]) == Numbers{2, 3});
  more[0].data<float>()[0] = -1;
  CHECK(numbers_in(run(results.at("more")).at("joined")) == Numbers{1, 2, 3, 4, 5, 4, 5});
  CHECK(numbers_in(run(list_tensor(f32, {})).at("joined")) == Numbers{4, 5});

  for (const auto& [wrong, got] : {std::pair(x, "got f32[2]"),
                                   {list_tensor(i32, {}), "got a list of i32"},
                                   {list_tensor(f32, {x, ones}), "holds f32[1,2]"},
                                   {optional_tensor(x), "got an optional"},
                                   {Tensor(DType::variant, {}), "empty"}}) {
    CHECK_THROWS_WITH(run(wrong),
                      Contains("\"parts\"") && Contains("a list of f32[?]") && Contains(got));
  }
  CHECK_THROWS_WITH(list_tensor(i32, {x}), Contains("element 0 of a list of i32 is f32[2]"));
  CHECK_THROWS_WITH(list_elements(x), Contains("expected a list, got f32[2]"));
}

TEST_CASE_METHOD(Opener, "an optional input may be fed, or left out") {
  const Model model =
      open("inputs { name: 'maybe' type { maybe { content { " + sequence_type + " } } } }" +
           node("OptionalHasElement", {"maybe"}, {"has"}) + node("Identity", {"maybe"}, {"same"}) +
           node("OptionalGetElement", {"maybe"}, {"parts"}) +
           node("SequenceLength", {"parts"}, {"length"}) + output("has") + output("same"));
  for (const NamedTensors& inputs : {NamedTensors(), NamedTensors{{"maybe", optional_tensor()}}}) {
    const NamedTensors results = model(inputs);
    CHECK(!results.at("has").item<bool>());
    CHECK(!optional_value(results.at("same")));
  }
  const Tensor full = optional_tensor(list_tensor(f32, {Tensor::of<float>({7})}));
  const NamedTensors results = model({{"maybe", full}});
  CHECK(results.at("has").item<bool>());
  CHECK(numbers_in(list_elements(optional_value(results.at("same"))).at(0)) == Numbers{7});
  const RunSpec length{{{model.signature().input("maybe"), full}}, {model.graph().value("length")}};
  CHECK(numbers_in(model.session().run(length)[0]) == Numbers{1});
  CHECK_THROWS_WITH(model({{"maybe", optional_tensor(ones)}}),
                    Contains("an optional of a list of f32[?]") && Contains("holds f32[1,2]"));
  CHECK_THROWS_WITH(optional_value(list_tensor(f32, {})),
                    Contains("expected an optional, got a list"));
}

}  // namespace
}  // namespace weft::test::onnx
