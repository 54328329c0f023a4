#include <catch2/catch.hpp>

#include "import/imported.h"
#include "import/tensorflow/import.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

using Catch::Contains;

// A graph whose node "call" applies the function "f" to a float.
Graph calling(const std::string& functions, std::string_view attrs = "") {
  return imported(placeholder_text("x") + node_text("call", "f", {"x"}, attrs) +
                  library_text(functions));
}

// "f1" calls "f2", and so on up to this one.
std::string chain_of(int length) {
  std::string functions = function_text(cat('f', length), "", "x");
  for (int i = 1; i < length; ++i) {
    functions += function_text(cat('f', i), body_text("n", cat('f', i + 1), {"x"}), "n:y:0");
  }
  return library_text(functions);
}

TEST_CASE("a function's body refers to outputs by name") {
  const Graph graph = calling(function_text(
      "f",
      body_text("last", "Identity", {"pair:output:1", "^side"}) +
          body_text("side", "NoOp", {"^x"}) + body_text("pair", "IdentityN", {"x", "x"}) +
          "control_ret { key: 'k' value: 'side' }",
      "last:output:0"));
  const Node& call = node_of(graph, "call");
  REQUIRE(defect_of(call).empty());
  CHECK(call.is("PartitionedCall"));
  const Function& function = callee_of(call);
  REQUIRE(function.results.size() == 1);
  CHECK(function.results[0].node->inputs[0].name() == "pair:1");
  REQUIRE(function.effects.size() == 1);
  CHECK(function.effects[0]->control_inputs == function.parameters);
}

TEST_CASE("a generic function takes its types and lengths from the call") {
  const std::string functions =
      cat("function { signature { name: 'f' is_stateful: true",
          " input_arg { name: 'xs' type_attr: 'T' number_attr: 'N' }",
          " output_arg { name: 'y' type_attr: 'T' } attr { name: 'T' type: 'type' }",
          " attr { name: 'N' type: 'int' default_value { i: 2 } } }",
          body_text("all", "IdentityN", {"xs"}),
          body_text("one", "Identity", {"all:output:1"}, attr_text("T", "placeholder: 'T'")),
          "ret { key: 'y' value: 'one:output' } }");
  const Graph graph = imported(placeholder_text("x") + placeholder_text("i", "DT_INT32") +
                               node_text("a", "f", {"x", "x"}, attr_text("T", "type: DT_FLOAT")) +
                               node_text("b", "f", {"i", "i"}, attr_text("T", "type: DT_INT32")) +
                               node_text("c", "f", {"i", "i"}, attr_text("T", "type: DT_INT32")) +
                               node_text("d", "f", {"i", "i"}) + library_text(functions));
  CHECK(node_of(graph, "a").is("StatefulPartitionedCall"));
  CHECK(graph.value("a").dtype() == f32);
  CHECK(graph.value("b").dtype() == i32);
  CHECK(&callee_of(node_of(graph, "b")) == &callee_of(node_of(graph, "c")));
  CHECK_THAT(defect_of(node_of(graph, "d")), Contains("needs the attribute \"T\""));
}

TEST_CASE("a broken function is a defect of its caller") {
  const auto [functions, message] = GENERATE(table<std::string, std::string>({
      {function_text("f", "", "absent:output:0"), "there is no node \"absent\""},
      {function_text("f", body_text("n", "Identity", {"x"}), "n:z:0"), "no output called \"z\""},
      {function_text("f", body_text("n", "Identity", {"x"}), "n:output:1"), "no tensor number"},
      {function_text("f", body_text("n", "Identity", {"n:output:0"}), "x"), "has a cycle"},
      {function_text("f", body_text("n", "Shape", {"x"}), "n:output:0"), "must be f32, got i32"},
  }));
  const Graph graph = calling(functions);
  CHECK_THAT(defect_of(node_of(graph, "call")), Contains("function \"f\"") && Contains(message));
}

TEST_CASE("a missing function is a defect of the node that names it") {
  const Graph graph =
      imported(node_text("call", "PartitionedCall", {},
                         attr_text("f", "func { name: 'g' }") + attr_text("Tout", "list {}")));
  CHECK_THAT(defect_of(node_of(graph, "call")), Contains("has no function \"g\""));
}

TEST_CASE("recursion is a defect of the inner call") {
  const Graph graph = calling(function_text("f", body_text("again", "f", {"x"}), "again:y:0"));
  CHECK_THAT(defect_of(callee_of(node_of(graph, "call")).nodes.back()), Contains("is recursive"));
}

TEST_CASE("functions nest up to the limit, in whatever order they are used") {
  const std::string outer = placeholder_text("x") + node_text("outer", "f1", {"x"});
  CHECK(imported(outer + chain_of(max_function_depth)).value("outer").dtype() == f32);
  const std::string too_deep = chain_of(max_function_depth + 1);
  CHECK_THROWS_WITH(imported(outer + too_deep), Contains("100 deep"));
  CHECK_THROWS_WITH(imported(node_text("inner", "f50", {"x"}) + outer + too_deep),
                    Contains("100 deep"));
}

TEST_CASE("the gradient that a library pairs with a function applies, or is refused by name") {
  const std::string type = attr_text("T", "type: DT_FLOAT");
  const std::string own =
      cat("function { signature { name: 'own' input_arg { name: 'x' type: DT_FLOAT } ",
          "input_arg { name: 'dy' type: DT_FLOAT } output_arg { name: 'dx' type: DT_FLOAT } } ",
          body_text("gap", "Sub", {"dy", "x"}, type), "ret { key: 'dx' value: 'gap:z:0' } }");
  const bool is_there = GENERATE(false, true);
  const Graph graph = imported(
      placeholder_text("x") + node_text("y", "f", {"x"}) +
      library_text(function_text("f", body_text("square", "Square", {"x"}, type), "square:y:0") +
                   (is_there ? own : "") + "gradient { function_name: 'f' gradient_func: 'own' }"));
  const Value x = graph.value("x"), y = graph.value("y");
  CHECK(Session(graph).run({{{x, Tensor::scalar(5.f)}}, {y}})[0].item<float>() == 25);
  if (is_there) {
    CHECK(Session(graph).run({{{x, Tensor::scalar(5.f)}}, gradients(y, x)})[0].item<float>() == -4);
  } else {
    CHECK_THROWS_WITH(gradients(y, x), Catch::Contains("\"own\""));
  }
}

}  // namespace
}  // namespace weft::test
