#include "cli/program.h"

namespace weft::test {
namespace {

TEST_CASE_METHOD(Program, "show lists a graph's ends, variables and ops") {
  CHECK(weft({"show", counter_graph()}) == R"(Inputs
  x  f32[...]
Outputs
  y  f32[...]  Mul
Targets
  init  AssignVariableOp
  add   AssignAddVariableOp
Variables
  total  f32[]
Ops (7 nodes, 0 functions)
  AssignAddVariableOp  1
  AssignVariableOp     1
  Const                1
  Mul                  1
  Placeholder          1
  ReadVariableOp       1
  VarHandleOp          1
)");
}

TEST_CASE_METHOD(Program, "show finds unsupported ops inside functions, and only where needed") {
  const std::string graph = folder.write(
      "g.pbtxt",
      placeholder_text("x") + node_text("call", "f", {"x"}) + node_text("y", "Neg", {"x"}) +
          library_text(function_text("f", body_text("u", "Imaginary", {"x"}), "u:out:0")));
  CHECK_THAT(weft({"show", graph}), Contains("Unsupported ops\n  Imaginary  u  "));
  CHECK_THAT(weft({"show", graph, "--output", "y"}), !Contains("Imaginary"));
  CHECK_THAT(weft({"show", graph, "--dot"}),
             Contains("subgraph cluster_") && Contains(R"("u\nImaginary", color=red)"));
}

TEST_CASE_METHOD(Program, "a drawing shows the graph before or after it is prepared") {
  const std::string graph = folder.write(
      "g.pbtxt", placeholder_text("x") + const_text("c", "float_val: 2") +
                     node_text("folded", "Exp", {"c"}) + node_text("y", "Mul", {"x", "folded"}));
  CHECK_THAT(weft({"show", graph, "--dot"}),
             Contains(R"(n2 [label="folded\nExp"])") && Contains(R"(n2 -> n3 [label=" f32[]"])"));
  CHECK_THAT(weft({"show", graph, "--dot", "--prepared"}), Contains("Mul") && !Contains("Exp"));
  CHECK_THAT(weft({"show", graph, "--dot", "--prepared", "--no-optimize", "--cpu-devices", "64",
                   "--scatter", "1"}),
             Contains("Exp") && Contains("CPU:") && Contains("fillcolor=\"/set312/2"));
}

TEST_CASE_METHOD(Program, "the tensors of a prepared step can be fetched and fed") {
  const std::string body =
      body_text("squared", "Square", {"x"}) + body_text("less", "Neg", {"squared:y:0"});
  const std::string graph =
      folder.write("g.pbtxt", placeholder_text("x") + node_text("call", "f", {"x"}) +
                                  library_text(function_text("f", body, "less:y:0")));
  CHECK_THAT(weft({"show", graph, "--prepared"}), Catch::StartsWith(R"(Tensors
  call/squared  f32[...]  Square
  call/less     f32[...]  Neg
Ops)"));
  weft({"run", graph, "--input", feed("x", {3}), "--output", "call/squared", "--out-dir",
        folder / "out"});
  CHECK(floats_in("out/0.npy") == Floats{9});
  weft({"run", graph, "--input", feed("call/squared", {5}), "--output", "call", "--out-dir",
        folder / "out"});
  CHECK(floats_in("out/0.npy") == Floats{-5});
}

TEST_CASE_METHOD(Program, "names stay text, in a drawing and on a terminal") {
  const std::string graph = folder.write(
      "g.pbtxt", placeholder_text(R"(a"]; b [URL="c)") + placeholder_text("&lt;<b>é") +
                     placeholder_text("\\N\n\x1b[2J") + placeholder_text(std::string(20000, 'w')));
  const std::string drawing = weft({"show", graph, "--dot"});
  CHECK_THAT(drawing, Contains(R"([label="\"a\\\"]; b [URL=\\\"c\"\nPlaceholder"];)"));
  CHECK_THAT(drawing, Contains(R"([label="&amp;lt;<b>é\nPlaceholder"];)"));
  CHECK_THAT(drawing, Contains(R"([label="\"\\\\N\\n\\033[2J\"\nPlaceholder"];)"));
  CHECK(drawing.size() < 1000);
  CHECK_THAT(weft({"show", graph}), Contains(R"("\\N\n\033[2J")") && !Contains("\x1b"));
}

}  // namespace
}  // namespace weft::test
