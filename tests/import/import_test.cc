#include <catch2/catch.hpp>

#include "core/tensors.h"
#include "import/imported.h"
#include "weft/gradients.h"

namespace weft::test {
namespace {

using Catch::Contains;

const std::string x = placeholder_text("x");

std::string node_order(const Graph& graph) {
  std::string names;
  for (const Node& node : GraphAccess::state(graph).main.nodes) names += node.name;
  return names;
}

TEST_CASE("import sorts nodes, and keeps the file's order where it can") {
  CHECK(node_order(imported(node_text("b", "NoOp") + node_text("d", "Identity", {"x:0", "^c"}) +
                            node_text("a", "NoOp") + node_text("c", "NoOp") + x)) == "bxcda");
}

TEST_CASE("import does not recurse along a long chain that is written backwards") {
  constexpr int length = 30000;
  std::string text;
  for (int i = length; i > 0; --i) text += node_text(cat(i), "Identity", {cat(i - 1)});
  CHECK(imported(text + placeholder_text("0", "DT_INT64")).value(cat(length)).dtype() == i64);
}

TEST_CASE("import refuses nodes that do not form a graph") {
  const auto [text, message] = GENERATE(table<std::string, std::string>({
      {x + x, "two nodes are called \"x\""},
      {node_text("", "NoOp"), "has no name"},
      {x + node_text("y", "Identity", {"z"}), "input \"z\", but there is no such node"},
      {x + node_text("y", "NoOp", {"^z"}), "no such node"},
      {x + node_text("y", "Identity", {"x:1"}), "has 1 outputs, so no output \"1\""},
      {x + node_text("y", "Identity", {"x:-1"}), "no output \"-1\""},
      {node_text("a", "Identity", {"b"}) + node_text("b", "Identity", {"a"}), "has a cycle"},
      {node_text("a", "NoOp", {"^a"}), "has a cycle"},
  }));
  CHECK_THROWS_WITH(imported(text), Contains("graph.pbtxt") && Contains(message));
}

TEST_CASE("import names what is wrong with a file that is not a GraphDef") {
  const auto [text, message] = GENERATE(table<std::string, std::string>({
      {"", "has no nodes"},
      {"\n\nnode { name: x }", "line 3"},
      {"node { name: 'x'", "line 1"},
      {const_text("c", "float_vals: 1"), "no field named \"float_vals\""},
      {std::string("\xFF\xFEn\0", 4), "UTF-16"},
      {"\n\x7F\x12\1", "damaged or cut short"},
      {"version https://git-lfs.github.com/spec/v1\n", "Git LFS"},
  }));
  CHECK_THROWS_WITH(imported(text), Contains("graph.pbtxt") && Contains(message));
}

TEST_CASE("import refuses text that nests without end") {
  std::string text;
  for (int i = 0; i < 100000; ++i) text += "debug_info { ";
  CHECK_THROWS_WITH(imported(text), Contains("is not a GraphDef"));
}

TEST_CASE("import reads text with a BOM, CRLF, comments and fields that weft does not have") {
  const Graph graph = imported(
      "\xEF\xBB\xBF\r\n# A comment\r\nnode {\r\n name: 'a'\r\n op: 'NoOp'\r\n"
      " experimental_type { type_id: TFT_PRODUCT args { } }\r\n}\r\n\r\n");
  CHECK(node_of(graph, "a").is("NoOp"));
}

TEST_CASE("what weft cannot run is a defect of the node") {
  const auto [text, message] = GENERATE(table<std::string, std::string>({
      {node_text("n", "Imaginary", {"x"}), "UNIMPLEMENTED: weft has no such op"},
      {node_text("n", "_Recv", {}, attr_text("key", "i: 0")), "no such op"},
      {placeholder_text("n", "DT_INT4"), "UNIMPLEMENTED: the attribute dtype: weft does not"},
      {node_text("n", "Identity", {"x", "x"}), "takes 1 inputs, got 2"},
      {node_text("n", "Identity", {"x"}, attr_text("T", "i: 1")), "must be of kind type"},
      {const_text("n", "tensor_content: 'abc'"), "needs 4 bytes, but has 3"},
      {const_text("n", "tensor_shape { dim { size: 4000000000 } } float_val: [1, 2]"), "limit"},
  }));
  const Graph graph = imported(x + text);
  CHECK_THAT(defect_of(node_of(graph, "n")), Contains(message));
}

TEST_CASE("an unknown op's outputs have the dtypes that their users expect") {
  const Graph graph =
      imported(node_text("u", "Imaginary") +
               node_text("y", "Identity", {"u:2"}, attr_text("T", "type: DT_INT32")));
  CHECK(graph.value("u:2").dtype() == i32);
  CHECK(defect_of(node_of(graph, "y")).empty());
}

TEST_CASE("a hint that weft cannot read does no harm, and recorded shapes are not trusted") {
  const Graph graph = imported(
      x + node_text("y", "Identity", {"x"},
                    attr_text("_hint", "type: DT_INVALID") +
                        attr_text("_output_shapes", "list { shape { dim { size: 3 } } }")));
  CHECK(defect_of(node_of(graph, "y")).empty());
  CHECK(!graph.value("y").shape().has_rank());
}

TEST_CASE("an empty Placeholder shape is a scalar only since producer version 22") {
  const std::string text =
      node_text("p", "Placeholder", {},
                attr_text("dtype", "type: DT_FLOAT") + attr_text("shape", "shape {}"));
  CHECK(imported(text + "versions { producer: 21 }").value("p").shape() == Shape::unknown());
  CHECK(imported(text + "versions { producer: 22 }").value("p").shape() == Shape());
  const Graph second_version =
      imported(node_text("p", "PlaceholderV2", {},
                         attr_text("dtype", "type: DT_FLOAT") + attr_text("shape", "shape {}")));
  CHECK(node_of(second_version, "p").is("Placeholder"));
  CHECK(second_version.value("p").shape() == Shape());
}

TEST_CASE("a huge constant of one value takes no memory at import") {
  const Graph graph =
      imported(const_text("c", "tensor_shape { dim { size: 1000000000000 } } float_val: 7") +
               node_text("c/value", "NoOp"));
  const Node& node = node_of(graph, "c");
  REQUIRE(node.is("Fill"));
  CHECK(graph.value("c").shape() == Shape{1000000000000});
  CHECK(identical(*constant_value(node.inputs[1]), Tensor::scalar(7.0f)));
  CHECK(node_of(graph, "c/value").is("NoOp"));
}

TEST_CASE("a node whose shapes do not fit is imported, but has no gradient") {
  const Graph graph =
      imported(const_text("v", "tensor_shape { dim { size: 3 } } float_val: 1") +
               node_text("norm", "FusedBatchNormGrad", {"v", "v", "v", "v", "v"},
                         attr_text("T", "type: DT_FLOAT") + attr_text("data_format", "s: 'NCHW'")));
  CHECK_THROWS_WITH(gradients(graph.value("norm"), Values{graph.value("v")}),
                    Contains("\"norm\"") && Contains("must have rank 4 or 5"));
}

TEST_CASE("import records each variable once") {
  const std::string attrs = attr_text("dtype", "type: DT_FLOAT") + attr_text("shape", "shape {}") +
                            attr_text("shared_name", "s: 'w'");
  const Graph graph = imported(node_text("w", "VarHandleOp", {}, attrs) +
                               node_text("w_1", "VarHandleOp", {}, attrs));
  REQUIRE(graph.variables().size() == 1);
  CHECK(graph.variables()[0].name() == "w");
}

TEST_CASE("import adds to a graph, unless a name is taken") {
  Graph graph;
  graph.input("y", f32, {});
  CHECK(node_order(imported(x, graph)) == "yx");
  CHECK_THROWS_WITH(imported(x, graph), Contains("ALREADY_EXISTS"));
}

}  // namespace
}  // namespace weft::test
