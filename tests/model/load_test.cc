#include "model/fixtures.h"
#include "support/graph_text.h"

namespace weft::test {
namespace {

using namespace std::string_literals;

std::string signature_text(std::string_view output) {
  return cat("signature_def { key: 'serving_default' value { outputs { key: 'out' value { name: '",
             output, "' } } } }");
}

std::string meta_graph_text(std::string_view tag, std::string_view nodes, std::string_view rest) {
  return cat("meta_graphs { meta_info_def { tags: '", tag, "' } graph_def {", nodes, "} ", rest,
             "}\n");
}

// A model whose output is the content of an asset.
fs::path asset_model(const ScratchFolder& folder, std::string_view asset) {
  create_folder(folder / "model/assets");
  folder.write("model/assets/words.txt", "inside");
  folder.write("outside.txt", "outside");
  folder.write("model/saved_model.pbtxt",
               meta_graph_text(
                   "serve",
                   const_text("path", "string_val: '/stale'", "DT_STRING") +
                       node_text("read", "ReadFile", {"path"}),
                   cat(signature_text("read:0"),
                       "collection_def { key: 'saved_model_assets' value { any_list { value {",
                       "\n    [type.googleapis.com/tensorflow.AssetFileDef] { tensor_info { name: "
                       "'path:0' } filename: '",
                       asset, "' } } } } }")));
  return folder / "model";
}

// "v" is a reference variable, which the saver restores from the key "stored", through `op`.
std::string saver_text(std::string_view op) {
  const std::string type = attr_text("T", "type: DT_FLOAT");
  return node_text("v", "VariableV2", {},
                   attr_text("dtype", "type: DT_FLOAT") +
                       attr_text("shape", "shape { dim { size: 2 } }")) +
         const_text("save/Const", "string_val: 'model'", "DT_STRING") +
         const_text("keys", "tensor_shape { dim { size: 1 } } string_val: 'stored'", "DT_STRING") +
         const_text("slices", "tensor_shape { dim { size: 1 } } string_val: ''", "DT_STRING") +
         node_text("restore", "RestoreV2", {"save/Const", "keys", "slices"},
                   attr_text("dtypes", "list { type: DT_FLOAT }")) +
         node_text("value", op, {"restore"}, type) +
         node_text("assign", "Assign", {"v", "value"}, type) +
         node_text("save/restore_all", "NoOp", {"^assign"});
}

fs::path meta_graph(const ScratchFolder& folder, std::string_view op) {
  return folder.write(
      "model.meta",
      cat("graph_def {", saver_text(op), "} saver_def { version: V2 ",
          "filename_tensor_name: 'save/Const:0' restore_op_name: 'save/restore_all' }"));
}

TEST_CASE("tags pick a SavedModel's graph") {
  const ScratchFolder folder;
  folder.write(
      "saved_model.pbtxt",
      meta_graph_text("train", const_text("c", "float_val: 1"), signature_text("c:0")) +
          meta_graph_text("serve", const_text("c", "float_val: 2"), signature_text("c:0")));
  CHECK(Model(folder.path())({}).at("out").item<float>() == 2);
  CHECK(Model(folder.path(), {.tags = {"train"}})({}).at("out").item<float>() == 1);
  CHECK_THROWS_WITH(Model(folder.path(), {.tags = {"gpu"}}), Contains("\"train\", \"serve\""));
}

TEST_CASE("assets are found, go along when the model is saved, and stay within its folder") {
  const ScratchFolder folder;
  Model(asset_model(folder, "words.txt")).save(folder / "copy");
  fs::remove_all(folder / "model");
  fs::rename(folder / "copy", folder / "moved");
  CHECK(Model(folder / "moved")({}).at("out").item<std::string>() == "inside");

  CHECK_THROWS_WITH(Model(asset_model(folder, "../../outside.txt")), Contains("PERMISSION_DENIED"));
  CHECK_THROWS_WITH(Model(asset_model(folder, (folder / "outside.txt").native())),
                    Contains("PERMISSION_DENIED"));
  fs::create_symlink(folder / "outside.txt", folder / "model/assets/link");
  const Model linked(asset_model(folder, "link"));
  CHECK_THROWS_WITH(linked({}), Contains("PERMISSION_DENIED"));
  CHECK_THROWS_WITH(linked.save(folder / "leak"), Contains("PERMISSION_DENIED"));
  const Model allowed(folder / "model", {.session = {.readable_folders = {folder.path()}}});
  CHECK(allowed({}).at("out").item<std::string>() == "outside");
}

TEST_CASE("a graph is restored as its own saver would") {
  const ScratchFolder folder, elsewhere;
  write_weights(elsewhere / "c", {{"stored", Tensor::of(Floats{1, 2})}});
  const auto restored = [&](const fs::path& graph, const fs::path& checkpoint) {
    return floats(get_variable(Model(graph, {.checkpoint = checkpoint}).session(), "v"));
  };
  CHECK(restored(meta_graph(folder, "Neg"), elsewhere / "c") == Floats{-1, -2});
  CHECK(restored(meta_graph(folder, "Identity"), elsewhere / "c.index") == Floats{1, 2});
  CHECK(restored(folder.write("graph.pbtxt", saver_text("Identity")), elsewhere / "c") ==
        Floats{1, 2});
  write_weights(elsewhere / "w.npz", {{"v", Tensor::of(Floats{3, 4})}});
  CHECK(restored(folder / "model.meta", elsewhere / "w.npz") == Floats{3, 4});

  write_weights(elsewhere / "wide", {{"stored", Tensor(f32, {3})}});
  CHECK_THROWS_WITH(restored(folder / "model.meta", elsewhere / "wide"),
                    Contains("\"v\" is f32[2], and cannot take f32[3]"));
  CHECK_THROWS_WITH(restored(folder / "model.meta", elsewhere / "none"), Contains("none.index"));
  CHECK_THROWS_WITH(restored(folder / "model.meta", ""), Contains("\"v\"") && Contains("restore"));
}

TEST_CASE("a saver that holds one of the runtime's own ops is an error") {
  const ScratchFolder folder;
  const std::string op = GENERATE("_Arg", "_Send", "_Recv");
  write_weights(folder / "c", {{"stored", Tensor::of(Floats{1, 2})}});
  CHECK_THROWS_WITH(Model(meta_graph(folder, op), {.checkpoint = folder / "c"}), Contains(op));
}

TEST_CASE("a variable that never had a value does not stop training from resuming") {
  const ScratchFolder folder;
  const Model model(meta_graph(folder, "Identity"));
  const Checkpoints checkpoints(folder / "run");
  checkpoints.save(model.session(), 3);
  CHECK(checkpoints.restore_latest(model.session()) == 3);
}

TEST_CASE_METHOD(Affine, "a SavedModel that has lost its variables says so") {
  session.save(folder / "model", signature);
  CHECK(call(Model(folder / "model/saved_model.pb"), {1, 1}) == Floats{12, 13});
  fs::remove_all(folder / "model/variables");
  CHECK_THROWS_WITH(Model(folder / "model"), Contains("variables.index\" does not exist"));
}

TEST_CASE_METHOD(Affine, "a wrong kind of file is named for what it is") {
  const auto open = [&](std::string_view name, const std::string& bytes) {
    Model model(folder.write(name, bytes));
  };
  CHECK_THROWS_WITH(open("m.keras", "PK\3\4"), Contains("Keras") && Contains(".export("));
  CHECK_THROWS_WITH(open("m.h5", "\x89HDF\r\n"), Contains("Keras") && Contains(".export("));
  CHECK_THROWS_WITH(open("m.tflite", "\x1c\0\0\0TFL3\0\0"s), Contains("TensorFlow Lite"));
  CHECK_THROWS_WITH(open("m.onnx", "\x08\x07"), Contains("ONNX"));
  CHECK_THROWS_WITH(open("m.tar.gz", "\x1f\x8b\x08"), Contains("unpack"));
  CHECK_THROWS_WITH(open("m.pb", ""), Contains("is empty"));
  CHECK_THROWS_WITH(open("m.pb", "\1\2\3"), Contains("not a GraphDef"));
  CHECK_THROWS_WITH(Model(folder / "absent"), Contains("NOT_FOUND"));

  save_weights(session, folder / "c");
  save_weights(session, folder / "w.safetensors");
  for (const char* name : {"c", "c.index", "c.data-00000-of-00001"})
    CHECK_THROWS_WITH(Model(folder / name), Contains("--restore"));
  CHECK_THROWS_WITH(Model(folder / "w.safetensors"), Contains("restore_weights"));
  session.save(folder / "versions/1", signature);
  CHECK_THROWS_WITH(Model(folder / "versions"), Contains("did you mean") && Contains("versions/1"));
}

TEST_CASE("a model with unknown ops loads, and one error lists those that a signature needs") {
  const ScratchFolder folder;
  folder.write("saved_model.pbtxt", meta_graph_text("serve",
                                                    node_text("a", "FirstOddity") +
                                                        node_text("b", "XlaCallModule", {"a"}) +
                                                        node_text("c", "UnusedOddity"),
                                                    signature_text("b:1")));
  const Model model(folder.path());
  CHECK_THROWS_WITH(model({}), Contains("UNIMPLEMENTED") && Contains("FirstOddity") &&
                                   Contains("XlaCallModule") &&
                                   Contains("KERAS_BACKEND=tensorflow") &&
                                   !Contains("UnusedOddity"));
}

}  // namespace
}  // namespace weft::test
