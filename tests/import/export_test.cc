#include "import/tensorflow/export.h"

#include <catch2/catch.hpp>

#include "import/imported.h"
#include "proto/weft/graph.pb.h"

namespace weft::test {
namespace {

using Catch::Contains;

proto::GraphDef exported(const Graph& graph) {
  proto::GraphDef definition;
  export_graph(GraphAccess::state(graph).main, definition);
  return definition;
}

TEST_CASE("a graph with a retired op claims a version in which TensorFlow still runs it") {
  const std::string x = placeholder_text("x");
  CHECK(exported(imported(x)).versions().producer() > 2000);
  const std::string top = node_text("top", "TopK", {"x"}, attr_text("k", "i: 1"));
  CHECK(exported(imported(x + top)).versions().producer() == 6);
}

const proto::NodeDef& node_in(const proto::GraphDef& graph, const std::string& name) {
  const auto found =
      std::ranges::find_if(graph.node(), [&](auto& node) { return node.name() == name; });
  REQUIRE(found != graph.node().end());
  return *found;
}

TEST_CASE("the quantising ops are written with TensorFlow's quantised dtypes") {
  const std::string type = attr_text("T", "type: DT_QUINT8");
  const proto::GraphDef graph = exported(
      imported(placeholder_text("x") + node_text("q", "QuantizeV2", {"x", "x", "x"}, type) +
               node_text("y", "Dequantize", {"q", "q:1", "q:2"}, type)));
  const proto::NodeDef& in = node_in(graph, node_in(graph, "y").input(0));
  const proto::NodeDef& out = node_in(graph, in.input(0));
  CHECK(node_in(graph, "q").attr().at("T").type() == proto::DT_QUINT8);
  CHECK(out.input(0) == "q");
  CHECK(out.attr().at("type").type() == proto::DT_UINT8);
  CHECK(in.attr().at("type").type() == proto::DT_QUINT8);
  CHECK(node_in(graph, "y").attr().at("T").type() == proto::DT_QUINT8);
}

TEST_CASE("a dense table's marks must be constants, and are written as its inputs") {
  const auto mark = [](const char* name, const std::string& value) {
    return node_text(name, "Const", {},
                     attr_text("dtype", "type: DT_INT32") +
                         attr_text("value", "tensor { dtype: DT_INT32 int_val: " + value + " }"));
  };
  const std::string types =
      attr_text("key_dtype", "type: DT_INT32") + attr_text("value_dtype", "type: DT_FLOAT");
  const Graph graph = imported(mark("a", "7") + mark("b", "8") + node_text("c", "Neg", {"b"}) +
                               node_text("table", "MutableDenseHashTableV2", {"a", "b"}, types) +
                               node_text("other", "MutableDenseHashTableV2", {"a", "c"}, types));
  CHECK(node_of(graph, "table").inputs.empty());
  CHECK_THAT(defect_of(node_of(graph, "other")), Contains("must be constants"));
  const proto::GraphDef written = exported(graph);
  const proto::NodeDef& table = node_in(written, "table");
  REQUIRE(table.input_size() == 2);
  CHECK(node_in(written, table.input(1)).attr().at("value").tensor().int_val(0) == 8);
  CHECK(!table.attr().contains("deleted_key"));
}

TEST_CASE("every kind of attribute comes back from a file, even on an unknown op") {
  std::string attrs = "device: '/device:GPU:3' ";
  int count = 0;
  for (const char* value :
       {"b: true", "i: -5", "f: 0.1", "s: '\\000\\377'", "type: DT_HALF", "type: DT_QINT8",
        "shape { dim { size: -1 } }", "shape { unknown_rank: true }", "list {}",
        "list { i: [1, 2] }", "list { f: 1 }", "list { s: 'a' }", "list { b: true }",
        "list { type: DT_BOOL }", "list { shape {} }",
        "tensor { dtype: DT_STRING string_val: 'a' }"}) {
    attrs += attr_text(cat('a', count++), value);
  }
  const Graph graph = imported(placeholder_text("x") + node_text("e", "NoOp") +
                               node_text("u", "Imaginary", {"x", "^e"}, attrs) +
                               node_text("v", "Imaginary", {"u:3"}));
  const ScratchFolder folder;
  const std::filesystem::path path = folder / GENERATE("graph.pb", "graph.pbtxt");
  write_graph(graph, path);
  CHECK(read_file(path).starts_with("node {") == (path.extension() == ".pbtxt"));

  const Graph copy = read_graph(path);
  const Node& node = node_of(copy, "u");
  CHECK(node.device == "/device:GPU:3");
  CHECK(node.control_inputs == std::vector{&node_of(copy, "e")});
  CHECK(node_of(copy, "v").inputs[0].name() == "u:3");
  CHECK(std::ssize(node.attrs) == count);
  for (const auto& [name, value] : node_of(graph, "u").attrs)
    CHECK(same_attr(value, node.attr(name)));
}

TEST_CASE("export keeps only what the roots need, and no colocation with the rest") {
  const Graph graph =
      imported(placeholder_text("x") + placeholder_text("other") +
               node_text("y", "Identity", {"x"},
                         attr_text("_class", "list { s: ['loc:@other', 'loc:@x'] }")));
  proto::GraphDef definition;
  export_graph(GraphAccess::state(graph).main, std::vector{&node_of(graph, "y")}, definition);
  REQUIRE(definition.node_size() == 2);
  const auto& groups = definition.node(1).attr().at("_class").list().s();
  CHECK(std::vector(groups.begin(), groups.end()) == std::vector<std::string>{"loc:@x"});
}

TEST_CASE("an exported function names its outputs as TensorFlow does") {
  const Graph graph =
      imported(placeholder_text("x") + node_text("call", "f", {"x"}) +
               library_text(function_text(
                   "f",
                   body_text("u", "Imaginary", {"x"}) +
                       body_text("pair", "IdentityN", {"u:second:3", "u:first:0"},
                                 attr_text("T", "list { type: [DT_FLOAT, DT_FLOAT] }")) +
                       "control_ret { key: 'k' value: 'u' }",
                   "pair:output:1")));
  const proto::GraphDef definition = exported(graph);
  REQUIRE(definition.library().function_size() == 1);
  const proto::FunctionDef& function = definition.library().function(0);
  CHECK(definition.node(1).attr().at("f").func().name() == function.signature().name());
  CHECK(function.signature().is_stateful());
  CHECK(function.node_def(0).attr().empty());
  CHECK(function.node_def(0).input(0) == function.signature().input_arg(0).name());
  CHECK(function.node_def(1).input(0) == "u:second:3");
  CHECK(function.ret().at(function.signature().output_arg(0).name()) == "pair:output:1");
  CHECK(function.control_ret().at(function.signature().control_output(0)) == "u");
}

TEST_CASE("functions share an exported name only if their bodies are equal") {
  Graph graph;
  const Value x = graph.input("x", f32, {});
  for (const char* op : {"Identity", "Snapshot", "Identity"}) {
    FunctionRef function;
    {
      FunctionBuilder builder(graph, "the body");
      function = builder.finish(apply(op, {builder.parameter({f32})}));
    }
    apply("PartitionedCall", {x}, {{"f", make_attr(function)}, {"Tout", std::vector{f32}}});
  }
  const proto::GraphDef definition = exported(graph);
  const auto name = [&](int node) { return definition.node(node).attr().at("f").func().name(); };
  CHECK(definition.library().function_size() == 2);
  CHECK(name(1) == name(3));
  CHECK(name(1) != name(2));
  CHECK_THAT(name(1), Catch::StartsWith("the_body"));

  const ScratchFolder folder;
  write_graph(graph, folder / "first.pb");
  write_graph(read_graph(folder / "first.pb"), folder / "second.pb");
  CHECK_THAT(read_file(folder / "second.pb"), Contains(name(1)));
}

}  // namespace
}  // namespace weft::test
