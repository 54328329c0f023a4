#include <catch2/catch.hpp>

#include "import/imported.h"
#include "support/elements.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

using Catch::Contains;
using Inputs = std::initializer_list<std::string_view>;

std::string type_attr(std::string_view name, std::string_view type = "DT_FLOAT") {
  return attr_text(name, cat("type: ", type));
}

std::string float_node(std::string_view name, std::string_view op, Inputs inputs,
                       std::string_view rest = "") {
  return node_text(name, op, inputs, cat(type_attr("T"), rest));
}

std::string int_node(std::string_view name, std::string_view op, Inputs inputs,
                     std::string_view rest = "") {
  return node_text(name, op, inputs, cat(type_attr("T", "DT_INT32"), rest));
}

std::string pair_text(std::string_view name, std::string_view elements) {
  return const_text(name, cat("tensor_shape { dim { size: 2 } } float_val: ", elements));
}

// A pair of floats, which "NAME/Assign" sets to `elements`, and "NAME/read", as TensorFlow 1 has
// it.
std::string variable_text(const std::string& name, std::string_view elements) {
  return node_text(name, "VariableV2", {},
                   type_attr("dtype") + attr_text("shape", "shape { dim { size: 2 } }")) +
         pair_text(name + "/initial", elements) +
         float_node(name + "/Assign", "Assign", {name, name + "/initial"}) +
         float_node(name + "/read", "Identity", {name});
}

const std::string v_and_ten = variable_text("v", "[1, 2]") + pair_text("ten", "[10, 10]");

class LegacyGraph {
 public:
  explicit LegacyGraph(const std::string& text)
      : graph(imported(text)),
        session_(graph, GENERATE(SessionOptions{}, SessionOptions{.optimize = false},
                                 SessionOptions{.cpu_devices = 3, .scatter_seed = 1})) {}

  void run(std::string_view node) { session_.run({.effects = {graph.node(node)}}); }
  Numbers get(const Value& value, std::vector<std::pair<Value, Tensor>> feeds = {}) {
    return numbers_in(session_.run({.feeds = std::move(feeds), .fetches = {value}})[0]);
  }
  Numbers get(std::string_view name) { return get(graph.value(name)); }
  Numbers get(std::string_view name, std::string_view fed, const Tensor& feed) {
    return get(graph.value(name), {{graph.value(fed), feed}});
  }

  Graph graph;

 private:
  Session session_;
};

TEST_CASE("a reference variable and its updates keep their names and values") {
  LegacyGraph legacy(v_and_ten + float_node("add", "AssignAdd", {"v", "ten"}) +
                     float_node("sub", "AssignSub", {"add", "v/initial"}) +
                     node_text("is_set", "IsVariableInitialized", {"v"}, type_attr("dtype")));
  CHECK(legacy.get("is_set") == Numbers{0});
  CHECK_THROWS_WITH(legacy.get("v/read"), Contains("FAILED_PRECONDITION") && Contains("\"v\""));
  CHECK_THROWS_WITH(legacy.run("add"), Contains("FAILED_PRECONDITION"));
  CHECK(legacy.get("v/Assign") == Numbers{1, 2});
  CHECK(legacy.get("is_set") == Numbers{1});
  CHECK(legacy.get("add") == Numbers{11, 12});
  legacy.run("sub");
  CHECK(legacy.get("v") == Numbers{20, 20});
  REQUIRE(legacy.graph.variables().size() == 1);
  CHECK(legacy.graph.variables()[0].name() == "v");
}

TEST_CASE("a user of a reference sees the updates that it waits for") {
  LegacyGraph legacy(v_and_ten + float_node("add", "AssignAdd", {"v", "ten"}) +
                     float_node("direct", "Neg", {"v", "^add"}) +
                     float_node("through_read", "Neg", {"v/read", "^add"}) +
                     float_node("before", "Neg", {"v/read"}) +
                     float_node("late_add", "AssignAdd", {"v", "ten", "^before"}) +
                     float_node("total", "AddV2", {"before", "late_add"}));
  legacy.run("v/Assign");
  CHECK(legacy.get("direct") == Numbers{-11, -12});
  CHECK(legacy.get("through_read") == Numbers{-21, -22});
  CHECK(legacy.get("total") == Numbers{10, 10});
}

TEST_CASE("a training step computes from reference variables as they were before it") {
  LegacyGraph legacy(v_and_ten + variable_text("w", "[100, 200]") +
                     const_text("rate", "float_val: 1") +
                     float_node("step_v", "ApplyGradientDescent", {"v", "rate", "w/read"}) +
                     float_node("step_w", "ApplyGradientDescent", {"w", "rate", "v/read"}) +
                     node_text("train", "NoOp", {"^step_v", "^step_w"}));
  for (const char* node : {"v/Assign", "w/Assign", "train"}) legacy.run(node);
  CHECK(legacy.get("v") == Numbers{-99, -198});
  CHECK(legacy.get("w") == Numbers{99, 198});
}

TEST_CASE("sparse updates and optimisers take references") {
  const std::string index_type = type_attr("Tindices", "DT_INT32");
  LegacyGraph legacy(
      v_and_ten + variable_text("m", "[0, 0]") + const_text("half", "float_val: 0.5") +
      const_text("twice", "tensor_shape { dim { size: 2 } } int_val: 1", "DT_INT32") +
      float_node("scatter", "ScatterAdd", {"v", "twice", "ten"}, index_type) +
      float_node("step", "SparseApplyMomentum", {"scatter", "m", "half", "ten", "twice", "half"},
                 index_type));
  for (const char* node : {"v/Assign", "m/Assign"}) legacy.run(node);
  CHECK(legacy.get("step") == Numbers{1, 9.5});
  CHECK(legacy.get("m") == Numbers{0, 15});
}

TEST_CASE("Assign changes a variable's shape only if it does not validate it") {
  const std::string start = v_and_ten + placeholder_text("x");
  const Tensor triple = Tensor::of<float>({7, 8, 9});
  SECTION("validated") {
    LegacyGraph legacy(start + float_node("set", "Assign", {"v", "x"}));
    CHECK_THROWS_WITH(legacy.get("set", "x", triple), Contains("[3]") && Contains("[2]"));
  }
  SECTION("not validated") {
    LegacyGraph legacy(
        start + float_node("set", "Assign", {"v", "x"}, attr_text("validate_shape", "b: false")));
    legacy.run("v/Assign");
    CHECK(legacy.get("set", "x", triple) == Numbers{7, 8, 9});
    CHECK(legacy.get("v/read") == Numbers{7, 8, 9});
  }
}

TEST_CASE("a reference variable can be fed, and differentiated by") {
  LegacyGraph legacy(v_and_ten + float_node("y", "Square", {"v/read"}));
  CHECK(legacy.get("y", "v", Tensor::of<float>({3, 4})) == Numbers{9, 16});
  legacy.run("v/Assign");
  const Value y = legacy.graph.value("y");
  CHECK(legacy.get(gradients(y, legacy.graph.value("v"))[0]) == Numbers{2, 4});
  CHECK(legacy.get(gradients(y, legacy.graph.variables()[0])[0]) == Numbers{2, 4});
}

TEST_CASE("a reference is updated only in the branch that is taken") {
  LegacyGraph legacy(v_and_ten + placeholder_text("p", "DT_BOOL") +
                     float_node("fork", "RefSwitch", {"v", "p"}) +
                     float_node("add", "AssignAdd", {"fork:1", "ten"}) +
                     float_node("join", "RefMerge", {"fork", "add"}, attr_text("N", "i: 2")));
  legacy.run("v/Assign");
  CHECK(legacy.get("join", "p", Tensor::scalar(false)) == Numbers{1, 2});
  CHECK(legacy.get("join", "p", Tensor::scalar(true)) == Numbers{11, 12});
  CHECK(legacy.get("join:1", "p", Tensor::scalar(false)) == Numbers{0});
  CHECK(legacy.get("v") == Numbers{11, 12});
}

// As `initialized_value` builds it.
TEST_CASE("a branch may guard the read of an uninitialised reference") {
  LegacyGraph legacy(v_and_ten +
                     node_text("is_set", "IsVariableInitialized", {"v"}, type_attr("dtype")) +
                     float_node("own", "RefSwitch", {"v", "is_set"}) +
                     float_node("other", "Switch", {"ten", "is_set"}) +
                     float_node("value", "Merge", {"other", "own:1"}, attr_text("N", "i: 2")));
  CHECK(legacy.get("value") == Numbers{10, 10});
  legacy.run("v/Assign");
  CHECK(legacy.get("value") == Numbers{1, 2});
}

TEST_CASE("a loop updates a reference on each iteration") {
  const std::string frame = attr_text("frame_name", "s: 'loop'");
  const std::string fixed = frame + attr_text("is_constant", "b: true");
  LegacyGraph legacy(
      v_and_ten + const_text("zero", "int_val: 0", "DT_INT32") +
      const_text("one", "int_val: 1", "DT_INT32") + placeholder_text("n", "DT_INT32") +
      int_node("start", "Enter", {"zero"}, frame) + int_node("limit", "Enter", {"n"}, fixed) +
      int_node("stride", "Enter", {"one"}, fixed) +
      float_node("inner_v", "RefEnter", {"v"}, fixed) +
      int_node("i", "Merge", {"start", "next"}, attr_text("N", "i: 2")) +
      int_node("less", "Less", {"i", "limit"}) + node_text("goes_on", "LoopCond", {"less"}) +
      int_node("fork", "Switch", {"i", "goes_on"}) + int_node("body", "Identity", {"fork:1"}) +
      float_node("old", "Identity", {"inner_v", "^body"}) +
      float_node("double", "AssignAdd", {"inner_v", "old"}) +
      int_node("sum", "AddV2", {"body", "stride", "^double"}) +
      int_node("next", "NextIteration", {"sum"}) + int_node("end", "Exit", {"fork"}) +
      float_node("after", "Identity", {"v", "^end"}));
  legacy.run("v/Assign");
  CHECK(legacy.get("after", "n", Tensor::scalar(3)) == Numbers{8, 16});
  CHECK(legacy.get("after", "n", Tensor::scalar(0)) == Numbers{8, 16});
}

TEST_CASE("a temporary variable and a counter take references") {
  const std::string scalar = attr_text("shape", "shape {}");
  LegacyGraph legacy(
      pair_text("ten", "[10, 10]") +
      node_text("t", "TemporaryVariable", {},
                type_attr("dtype") + attr_text("shape", "shape { dim { size: 2 } }")) +
      float_node("set", "Assign", {"t", "ten"}) + float_node("add", "AssignAdd", {"set", "ten"}) +
      float_node("total", "DestroyTemporaryVariable", {"add"}, attr_text("var_name", "s: 't'")) +
      node_text("c", "Variable", {}, type_attr("dtype", "DT_INT32") + scalar) +
      const_text("one", "int_val: 1", "DT_INT32") + int_node("reset", "Assign", {"c", "one"}) +
      int_node("count", "CountUpTo", {"c"}, attr_text("limit", "i: 2")));
  CHECK(legacy.get("total") == Numbers{20, 20});
  CHECK(legacy.get("total") == Numbers{20, 20});
  CHECK(legacy.graph.variables().size() == 1);
  legacy.run("reset");
  CHECK(legacy.get("count") == Numbers{1});
  CHECK_THROWS_WITH(legacy.get("count"), Contains("OUT_OF_RANGE"));
}

TEST_CASE("tables and queues whose handles are strings still work") {
  const std::string floats = "list { type: DT_FLOAT }";
  LegacyGraph legacy(
      pair_text("pair", "[5, 6]") + const_text("none", "float_val: -1") +
      const_text("keys", "tensor_shape { dim { size: 2 } } string_val: ['a', 'b']", "DT_STRING") +
      const_text("key", "string_val: 'b'", "DT_STRING") +
      node_text("table", "HashTable", {},
                type_attr("key_dtype", "DT_STRING") + type_attr("value_dtype")) +
      node_text("fill", "InitializeTable", {"table", "keys", "pair"}) +
      node_text("found", "LookupTableFind", {"table", "key", "none"}) +
      node_text("queue", "FIFOQueue", {}, attr_text("component_types", floats)) +
      node_text("put", "QueueEnqueue", {"queue", "found"}) +
      node_text("take", "QueueDequeue", {"queue"}, attr_text("component_types", floats)));
  for (const char* node : {"fill", "put"}) legacy.run(node);
  CHECK(legacy.get("take") == Numbers{6});
}

TEST_CASE("an update of what is no variable fails only the steps that need it") {
  LegacyGraph legacy(v_and_ten + float_node("frozen", "AssignAdd", {"ten", "ten"}) +
                     float_node("short", "Assign", {"v"}));
  CHECK(legacy.get("v/Assign") == Numbers{1, 2});
  CHECK_THROWS_WITH(legacy.run("frozen"), Contains("\"frozen\""));
  CHECK_THROWS_WITH(legacy.run("short"), Contains("short"));
}

TEST_CASE("a frozen graph may keep an update in a branch that is not taken") {
  const Graph graph =
      imported(pair_text("v", "[1, 2]") + placeholder_text("trains", "DT_BOOL") +
               float_node("switch", "RefSwitch", {"v", "trains"}) +
               float_node("update", "AssignSub", {"switch:1", "switch:1"}) +
               float_node("y", "Merge", {"switch", "update"}, attr_text("N", "i: 2")));
  const Step step = Session(graph).prepare({{graph.value("trains")}, {graph.value("y")}});
  CHECK(numbers_in(step({Tensor::scalar(false)})[0]) == Numbers{1, 2});
  CHECK_THROWS_WITH(step({Tensor::scalar(true)}), Contains("has been frozen"));
}

}  // namespace
}  // namespace weft::test
