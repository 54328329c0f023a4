#include <catch2/catch.hpp>

#include "core/tensors.h"
#include "formats/checkpoint/checkpoint.h"
#include "ops/op_case.h"
#include "support/scratch_folder.h"
#include "weft/session.h"

namespace weft::testing {
namespace {

namespace fs = std::filesystem;
using Catch::Contains;
using DTypes = std::vector<DType>;

const OpCases cases([] {
  return std::vector<OpCase>{
      {
          .op = "ShardedFilename",
          .dtypes = {i32},
          .samples = {{.inputs = {text("a/b"), integer(3), integer(12)},
                       .expected = {text("a/b-00003-of-00012")}}},
          .rejects = {{.inputs = {strings({"a", "b"}), integer(0), integer(1)},
                       .message = "basename must have 1 element"}},
      },
      {
          .op = "ShardedFilespec",
          .dtypes = {i32},
          .samples = {{.inputs = {text("a"), integer(2)},
                       .expected = {text("a-" + std::string(5, '?') + "-of-00002")}}},
      },
  };
});

const Scenario scenario{"SaveV2",     "RestoreV2",    "MergeV2Checkpoints", "Save",
                        "SaveSlices", "Restore",      "RestoreSlice",       "ReadFile",
                        "WriteFile",  "MatchingFiles"};

// Runs single ops that may write under "open", read under "shelf", and not touch "private".
class Files {
 protected:
  Files() {
    for (const char* name : {"open", "shelf", "private"}) create_folder(folder / name);
  }

  Tensor path(std::string_view name) const { return text(folder / name); }

  Tensors run(std::string_view op, const Tensors& inputs, Attrs attrs = {}) const {
    Graph graph;
    Values values;
    for (const Tensor& input : inputs) values.push_back(graph.constant(input));
    const bool reads = op.starts_with("Re") || op == "MatchingFiles";
    RunSpec spec;
    if (reads) spec.fetches = graph.apply(op, values, attrs);
    if (!reads) spec.effects = {graph.effect(op, values, attrs)};
    return Session(graph,
                   {.readable_folders = {folder / "shelf"}, .writable_folders = {folder / "open"}})
        .run(spec);
  }

  const test::ScratchFolder folder;
};

TEST_CASE_METHOD(Files, "a sharded saver's ops write what its restore op reads") {
  run("SaveV2",
      {path("open/temp/a"), strings({"w", "s"}), strings({"4 0,1", ""}), ints({5}), text("x")});
  run("SaveV2", {path("open/temp/b"), strings({"w"}), strings({"4 1,3"}), ints({6, 7, 8})});
  const Tensor sources =
      strings({folder / "open/temp/a", folder / "open/temp/none", folder / "open/temp/b"});
  CHECK_THROWS_WITH(run("MergeV2Checkpoints", {sources, path("open/c")}), Contains("none.index"));
  run("MergeV2Checkpoints", {sources, path("open/c")}, {{"allow_missing_files", true}});
  CHECK(!fs::exists(folder / "open/temp"));

  const Tensors inputs{path("open/c"), strings({"s", "w", "w"}), strings({"", "", "4 0,2"})};
  const Tensors restored = run("RestoreV2", inputs, {{"dtypes", DTypes{DType::string, i32, i32}}});
  CHECK(identical(restored[0], text("x")));
  CHECK(identical(restored[1], ints({5, 6, 7, 8})));
  CHECK(identical(restored[2], ints({5, 6})));
  CHECK_THROWS_WITH(run("RestoreV2", inputs, {{"dtypes", DTypes{DType::string, f32, i32}}}),
                    Contains("holds \"w\" as i32, not f32"));
  CHECK_THROWS_WITH(run("RestoreV2", inputs, {{"dtypes", DTypes{i32}}}),
                    Contains("must have 1 element"));
}

TEST_CASE_METHOD(Files, "the older ops use single files") {
  run("Save", {path("open/whole"), strings({"v"}), values({1, 2})});
  CHECK(
      identical(run("Restore", {path("open/whole"), text("v")}, {{"dt", f64}})[0], values({1, 2})));
  run("SaveSlices", {path("open/part-0"), strings({"v"}), strings({"3 0,1"}), ints({4})});
  run("SaveSlices", {path("open/part-1"), strings({"v"}), strings({"3 1,2"}), ints({5, 6})});
  CHECK(identical(
      run("RestoreSlice", {path("open/part-*"), text("v"), text("3 0,2")}, {{"dt", i32}})[0],
      ints({4, 5})));
}

TEST_CASE_METHOD(Files, "files are written, found and read") {
  const std::string bytes("a\0\r\n", 4);
  run("WriteFile", {path("open/new/b.txt"), text(bytes)});
  run("WriteFile", {path("open/new/a.txt"), text("")});
  run("WriteFile", {path("open/new/c.png"), text("")});
  CHECK(identical(run("ReadFile", {path("open/new/b.txt")})[0], text(bytes)));
  CHECK(identical(run("MatchingFiles", {path("open/*/*.txt")})[0],
                  strings({folder / "open/new/a.txt", folder / "open/new/b.txt"})));
  CHECK(run("MatchingFiles", {path("open/absent")})[0].count() == 0);
  CHECK_THROWS_WITH(run("ReadFile", {path("open/absent")}), Contains("NOT_FOUND"));
}

TEST_CASE_METHOD(Files, "no op touches a file outside the folders that are allowed") {
  const std::vector<TensorToSave> saved{{"v", integer(1)}};
  write_bundle(folder / "private/c", saved);
  write_bundle(folder / "shelf/c", saved);
  const Tensor keys = strings({"v"}), whole = strings({""});
  const Attrs dtypes{{"dtypes", DTypes{i32}}};
  const auto denied = Contains("PERMISSION_DENIED");
  CHECK(run("RestoreV2", {path("shelf/c"), keys, whole}, dtypes)[0].item<int>() == 1);

  CHECK_THROWS_WITH(run("RestoreV2", {path("private/c"), keys, whole}, dtypes), denied);
  CHECK_THROWS_WITH(run("Restore", {path("private/*"), text("v")}, {{"dt", i32}}), denied);
  CHECK_THROWS_WITH(run("ReadFile", {path("shelf/../private/c.index")}), denied);
  CHECK_THROWS_WITH(run("MatchingFiles", {path("private/*")}), denied);
  CHECK_THROWS_WITH(run("WriteFile", {path("shelf/new"), text("")}), denied);
  CHECK_THROWS_WITH(run("SaveV2", {path("shelf/new"), keys, whole, integer(1)}), denied);
  CHECK_THROWS_WITH(run("Save", {path("shelf/new"), keys, integer(1)}), denied);
  CHECK_THROWS_WITH(run("MergeV2Checkpoints", {strings({folder / "shelf/c"}), path("open/c")}),
                    denied);

  fs::remove(folder / "shelf/c.data-00000-of-00001");
  fs::create_symlink(folder / "private/c.data-00000-of-00001",
                     folder / "shelf/c.data-00000-of-00001");
  CHECK_THROWS_WITH(run("RestoreV2", {path("shelf/c"), keys, whole}, dtypes), denied);
}

}  // namespace
}  // namespace weft::testing
