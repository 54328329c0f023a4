#include "import/imported.h"
#include "support/formulas.h"

namespace weft::test {
namespace {

using Catch::Contains;
using testing::real;
using testing::values;

std::string typed(std::string_view name, std::string_view op,
                  std::initializer_list<std::string_view> inputs, std::string_view type = "DOUBLE",
                  const std::string& rest = "") {
  return node_text(name, op, inputs, attr_text("T", cat("type: DT_", type)) + rest);
}

std::string enter(const std::string& frame, const std::string& name, const std::string& outer,
                  std::string_view type = "DOUBLE", bool is_constant = true) {
  return typed(name, "Enter", {outer}, type,
               attr_text("frame_name", cat("s: '", frame, "'")) +
                   attr_text("is_constant", is_constant ? "b: true" : "b: false"));
}

// The condition sees it as "NAME/merge", the body as "NAME", and what follows as "NAME/exit".
// The frame's LoopCond is "FRAME/cond".
std::string variable(const std::string& frame, const std::string& name, const std::string& initial,
                     const std::string& next, std::string_view type = "DOUBLE") {
  return enter(frame, name + "/enter", initial, type, false) +
         typed(name + "/merge", "Merge", {name + "/enter", name + "/next"}, type) +
         typed(name + "/switch", "Switch", {name + "/merge", frame + "/cond"}, type) +
         typed(name, "Identity", {name + "/switch:1"}, type) +
         typed(name + "/next", "NextIteration", {next}, type) +
         typed(name + "/exit", "Exit", {name + "/switch"}, type);
}

std::string integer_text(const std::string& name, int value, const std::string& after = "") {
  const std::string attrs =
      attr_text("dtype", "type: DT_INT32") +
      attr_text("value", cat("tensor { dtype: DT_INT32 int_val: ", value, '}'));
  return after.empty() ? node_text(name, "Const", {}, attrs)
                       : node_text(name, "Const", {'^' + after}, attrs);
}

// A frame that runs `count` times, with the counter "FRAME/i". It starts after `pivot`.
std::string counted(const std::string& frame, int count, const std::string& pivot = "") {
  const std::string i = frame + "/i";
  return integer_text(frame + "/zero", 0, pivot) +
         variable(frame, i, frame + "/zero", frame + "/more", "INT32") +
         integer_text(frame + "/count", count, i + "/merge") +
         node_text(frame + "/less", "Less", {i + "/merge", frame + "/count"}) +
         node_text(frame + "/cond", "LoopCond", {frame + "/less"}) +
         integer_text(frame + "/one", 1, i) +
         node_text(frame + "/more", "Add", {i, frame + "/one"});
}

const std::string input = placeholder_text("x", "DT_DOUBLE");

Numbers run(const Graph& graph, const Value& y, const Tensor& x) {
  return numbers_in(Session(graph).run({.feeds = {{graph.value("x"), x}}, .fetches = {y}})[0]);
}

// The value "y/exit", and its first and second derivatives.
Numbers with_derivatives(const Graph& graph, double x) {
  const Value y = graph.value("y/exit");
  const Value first = gradients(y, graph.value("x"))[0];
  return run(graph, stack({y, first, gradients(first, graph.value("x"))[0]}), real(x));
}

// x^4.
std::string power_loop() {
  return input + counted("a", 3) + variable("a", "y", "x", "product") + enter("a", "factor", "x") +
         node_text("product", "Mul", {"y", "factor"});
}

TEST_CASE("values that go from loop to loop on a stack keep their gradients") {
  const std::string holds = attr_text("elem_type", "type: DT_DOUBLE");
  // The first loop pushes x, x^2 and x^3, and the second multiplies x by the last two of them.
  const Graph graph = imported(
      input + integer_text("limit", -1) + node_text("stack", "StackV2", {"limit"}, holds) +
      counted("a", 3) + variable("a", "power", "x", "product") + enter("a", "factor", "x") +
      enter("a", "a/stack", "stack", "RESOURCE") +
      typed("push", "StackPushV2", {"a/stack", "power"}) +
      node_text("product", "Mul", {"power", "factor", "^push"}) + counted("b", 2, "power/exit") +
      variable("b", "y", "x", "times") + enter("b", "b/stack", "stack", "RESOURCE") +
      node_text("pop", "StackPopV2", {"b/stack", "^y"}, holds) +
      node_text("times", "Mul", {"y", "pop"}));
  CHECK(with_derivatives(graph, 2) == Numbers{64, 192, 480});
}

TEST_CASE("a loop's frame becomes a While, which can be differentiated and saved") {
  const Graph graph = imported(power_loop());
  CHECK(with_derivatives(graph, 2) == Numbers{16, 32, 48});
  const ScratchFolder folder;
  write_graph(graph, folder / "graph.pb");
  CHECK(with_derivatives(read_graph(folder / "graph.pb"), 2) == Numbers{16, 32, 48});
}

TEST_CASE("frames nest") {
  const Graph graph =
      imported(input + counted("a", 2) + variable("a", "y", "x", "z/exit") + enter("a", "xa", "x") +
               counted("b", 2, "a/i") + variable("b", "z", "y", "product") +
               enter("b", "xb", "xa") + node_text("product", "Mul", {"z", "xb"}));
  CHECK(with_derivatives(graph, 2) == Numbers{32, 80, 160});
}

TEST_CASE("a frame holds branches") {
  const Graph graph = imported(
      input + counted("a", 3) + variable("a", "y", "x", "joined") +
      node_text("second", "Equal", {"a/i", "a/one"}) + typed("fork", "Switch", {"y", "second"}) +
      node_text("square", "Square", {"fork:1"}) + node_text("twice", "Add", {"fork", "fork"}) +
      typed("joined", "Merge", {"twice", "square"}));
  CHECK(with_derivatives(graph, 3) == Numbers{72, 48, 16});
}

TEST_CASE("a frame inside a function is converted too") {
  const std::string floats = attr_text("T", "type: DT_FLOAT");
  const std::string body =
      body_text("enter", "Enter", {"x"}, floats + attr_text("frame_name", "s: 'a'")) +
      body_text("merge", "Merge", {"enter:output:0", "next:output:0"}, floats) +
      body_text("exp", "Exp", {"merge:output:0"}) + body_text("finite", "IsFinite", {"exp:y:0"}) +
      body_text("cond", "LoopCond", {"finite:y:0"}) +
      body_text("switch", "Switch", {"merge:output:0", "cond:output:0"}, floats) +
      body_text("square", "Square", {"switch:output_true:0"}) +
      body_text("next", "NextIteration", {"square:y:0"}, floats) +
      body_text("exit", "Exit", {"switch:output_false:0"}, floats);
  const Graph graph = imported(placeholder_text("x") + node_text("y", "grow", {"x"}) +
                               library_text(function_text("grow", body, "exit:output:0")));
  // It squares until the exponential overflows.
  CHECK(run(graph, graph.value("y"), Tensor::scalar(2.0F)) == Numbers{256});
}

TEST_CASE("nodes between a loop's Switch and an Exit run after it") {
  const Graph graph = imported(power_loop() + node_text("last", "Sub", {"y/switch", "factor"}) +
                               typed("out", "Exit", {"last"}));
  CHECK(run(graph, graph.value("out"), real(2)) == Numbers{14});
}

TEST_CASE("a loop's value that is used outside it fails only the steps that need it") {
  const Graph graph = imported(power_loop() + typed("leak", "Add", {"product", "x"}));
  CHECK(run(graph, graph.value("y/exit"), real(2)) == Numbers{16});
  CHECK_THROWS_WITH(run(graph, graph.value("leak"), real(2)),
                    Contains("product") && Contains("used outside"));
}

TEST_CASE("a frame's variable that a step does not need has no effects") {
  const Graph graph = imported(
      power_loop() + const_text("no", "bool_val: false", "DT_BOOL") +
      enter("a", "a/no", "no", "BOOL") + node_text("check", "Assert", {"a/no", "z"}) +
      node_text("checked", "Identity", {"z", "^check"}) + variable("a", "z", "x", "checked"));
  CHECK(run(graph, graph.value("y/exit"), real(2)) == Numbers{16});
  CHECK(with_derivatives(graph, 2) == Numbers{16, 32, 48});
  CHECK_THROWS_WITH(run(graph, graph.value("z/exit"), real(2)), Contains("assertion failed"));
}

TEST_CASE("a loop without a condition is an error that names its variable") {
  const Graph graph =
      imported(input + enter("a", "in", "x") + typed("merge", "Merge", {"in", "next"}) +
               typed("next", "NextIteration", {"merge"}) + typed("out", "Exit", {"merge"}));
  CHECK_THROWS_WITH(run(graph, graph.value("out"), real(2)),
                    Contains("merge") && Contains("malformed"));
}

TEST_CASE("TensorArrays and stacks whose handles are strings are upgraded") {
  const std::string version = GENERATE("", "V2");
  const std::string doubles = attr_text("dtype", "type: DT_DOUBLE");
  const std::string holds = attr_text("elem_type", "type: DT_DOUBLE");
  const Graph graph = imported(
      input + integer_text("size", 2) + const_text("flow", "float_val: 0") +
      node_text("in", "TensorArray" + version, {"size"}, doubles) +
      node_text("out", "TensorArray" + version, {"size"}, doubles) +
      node_text("filled", "TensorArrayUnpack", {"in", "x", "flow"}) + counted("a", 2) +
      enter("a", "a/in", "in", "STRING") + enter("a", "a/out", "out", "STRING") +
      enter("a", "a/filled", "filled", "FLOAT") + variable("a", "f", "flow", "write", "FLOAT") +
      node_text("read", "TensorArrayRead" + version, {"a/in", "a/i", "a/filled"}, doubles) +
      node_text("square", "Square", {"read"}) +
      node_text("write", "TensorArrayWrite" + version, {"a/out", "a/i", "square", "f"}) +
      node_text("y", "TensorArrayPack", {"out", "f/exit"}, doubles) +
      node_text("stack", "Stack", {}, holds) + node_text("push", "StackPush", {"stack", "y"}) +
      node_text("pop", "StackPop", {"stack", "^push"}, holds));
  CHECK(run(graph, graph.value("pop"), values({2, 3})) == Numbers{4, 9});
  CHECK(run(graph, gradients(graph.value("y"), graph.value("x"))[0], values({2, 3})) ==
        Numbers{4, 6});
}

}  // namespace
}  // namespace weft::test
