#include "cli/program.h"

namespace weft::test {
namespace {

TEST_CASE_METHOD(Program, "convert goes between text and binary") {
  weft({"convert", scaling_graph(), "--out", folder / "binary.pb"});
  weft({"convert", folder / "binary.pb", "--out", folder / "text.pbtxt"});
  CHECK_THAT(read_file(folder / "text.pbtxt"), Contains("op: \"Log\""));
  CHECK(weft({"run", folder / "text.pbtxt", "--input", feed("x", {1, 2}), "--output", "y"}) ==
        "y: f32[2] [2, 6]\n");
}

TEST_CASE_METHOD(Program, "a graph becomes a SavedModel, which is called by its keys and freezes") {
  const std::string saved = folder / "saved";
  const std::string x = feed("x", {1, 2});
  weft({"convert", counter_graph(), "--init", "init", "--output", "y:0", "--out", saved});
  CHECK_THAT(weft({"show", saved}), Contains("Signature serving_default\n  input   x  f32[...]"));
  CHECK(weft({"run", saved, "--input", x}) == "y: f32[2] [10, 20]\n");
  CHECK(weft({"grad", saved, "--input", x, "--of", "y", "--wrt", "x"}) == "x: f32[2] [10, 10]\n");
  CHECK_THAT(failure({"run", saved, "--output", "why"}),
             Contains("NOT_FOUND") && Contains("\"y\""));
  CHECK_THAT(failure({"run", saved, "--signature", "other"}), Contains("serving_default"));

  const std::string frozen = folder / "frozen.pb";
  weft({"convert", saved, "--freeze", "--out", frozen});
  CHECK(messages().empty());
  CHECK_THAT(weft({"show", frozen}), !Contains("Variable"));
  CHECK(weft({"run", frozen, "--input", x, "--output", "y"}) == "y: f32[2] [10, 20]\n");
}

TEST_CASE_METHOD(Program, "convert cuts a graph at any tensor") {
  const std::string cut = folder / "cut.pb";
  weft({"convert", scaling_graph(), "--input", "y", "--output", "z", "--freeze", "--out", cut});
  CHECK_THAT(weft({"show", cut}), !Contains("Mul"));
  CHECK(weft({"run", cut, "--input", feed("y", Floats{1}), "--output", "z"}) == "z: f32[1] [0]\n");
}

TEST_CASE_METHOD(Program, "a conversion that fails leaves the old file") {
  const std::string old = folder.write("old.pb", "precious");
  CHECK_THAT(failure({"convert", counter_graph(), "--freeze", "--out", old}), Contains("--output"));
  CHECK_THAT(failure({"convert", counter_graph(), "--freeze", "--output", "y", "--out", old}),
             Contains("FAILED_PRECONDITION") && Contains("total"));
  CHECK(read_file(old) == "precious");
}

}  // namespace
}  // namespace weft::test
