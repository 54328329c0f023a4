// Writing a SavedModel. It has TensorFlow 1's layout, a graph with a saver, which every version of
// TensorFlow and of TensorFlow Serving loads.

#include <algorithm>
#include <set>

#include "core/file_access.h"
#include "formats/checkpoint/checkpoint.h"
#include "formats/files.h"
#include "formats/folder_replacement.h"
#include "formats/proto_file.h"
#include "graph/ir/hints.h"
#include "import/tensorflow/export.h"
#include "model/graph_file.h"
#include "model/hints.h"
#include "model/model_file.h"
#include "model/namesakes.h"
#include "model/onnx_origin.h"
#include "model/saved_gradients.h"
#include "model/saved_resources.h"
#include "model/signature_defs.h"
#include "runtime/session/session_access.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

// All that is in the folder will be deleted, so it must hold nothing but a model.
void require_replaceable(const fs::path& folder) {
  std::error_code error;
  if (!fs::exists(folder, error)) return;
  require(fs::is_directory(folder, error), "cannot write a SavedModel to ", quote(folder.native()),
          ": it is a file");
  const bool is_model = fs::exists(folder / saved_model_file, error) ||
                        fs::exists(folder / "saved_model.pbtxt", error);
  const std::set<std::string> parts{saved_model_file, "saved_model.pbtxt", "variables",
                                    assets_folder,    "fingerprint.pb",    "keras_metadata.pb",
                                    "debug"};
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (is_model && parts.contains(name)) continue;
    fail(Code::already_exists, "will not replace the folder ", quote(folder.native()),
         ", which holds ", quote(name), "; save to a new folder");
  }
  if (error) fail_on_file("read", folder, error.value());
}

class SavedModelWriter {
 public:
  explicit SavedModelWriter(const Model& model)
      : files_(options_of(model.session()).readable_folders,
               options_of(model.session()).writable_folders),
        // In this layout, TensorFlow has no gradient for a call that is outside all functions.
        excerpt_(inlined_excerpt_of(model)),
        resources_(resources_of(excerpt_, model.session())),
        graph_(excerpt_.graph),
        meta_graph_(*model_.add_meta_graphs()) {
    model_.set_saved_model_schema_version(1);
    meta_graph_.mutable_meta_info_def()->add_tags("serve");
    write_signatures(excerpt_.signatures, meta_graph_);
    note_namesakes(model.graph(), notes_);
  }

  void write(const FolderReplacement& folder) {
    add_assets(folder);
    create_folder((folder.staging() / variables_prefix).parent_path());
    if (!resources_.empty()) write_bundle(folder.staging() / variables_prefix, add_saver());
    export_graph(GraphAccess::state(graph_).main, *meta_graph_.mutable_graph_def());
    forget_devices(*meta_graph_.mutable_graph_def());
    forget_plain_gradients(*meta_graph_.mutable_graph_def());
    write_proto(folder.staging() / saved_model_file, model_);
  }

 private:
  // Where nodes ran is no part of a model, and TensorFlow refuses devices that it does not have.
  static void forget_devices(proto::GraphDef& graph) {
    for (proto::NodeDef& node : *graph.mutable_node()) node.clear_device();
    for (proto::FunctionDef& function : *graph.mutable_library()->mutable_function()) {
      for (proto::NodeDef& node : *function.mutable_node_def()) node.clear_device();
    }
  }

  static Value handle_of(const SavedResource& resource) {
    return GraphAccess::value({resource.handle, 0});
  }

  Effect group_named(const char* name, const Effects& effects) {
    const Graph::Guard after = graph_.after(effects);
    return GraphAccess::effect(add_node(GraphAccess::state(graph_), "NoOp", {}, {}, {}, name));
  }

  // A variable that holds an asset's path is assigned the new one whenever the model is loaded.
  void add_assets(const FolderReplacement& folder) {
    const Graph::Guard scope = graph_.scope("assets");
    // TensorFlow tells only the init op where the assets are, so signatures must read variables.
    Function& main = GraphAccess::state(graph_).main;
    for (std::size_t id = 0, count = main.nodes.size(); id < count; ++id) {
      Node& node = main.nodes[id];
      const Tensor* path = node.outputs.empty() ? nullptr : constant_value({&node, 0});
      if (!path || !excerpt_.asset_in(*path)) continue;
      Node* const handle = GraphAccess::node(
          graph_.effect("VarHandleOp", {}, {{"dtype", DType::string}, {"shape", Shape()}}));
      set_attr(handle->attrs, "shared_name", handle->name);
      resources_.push_back({.handle = handle, .name = handle->name, .contents = {*path}});
      // Its input comes after it, which only the export will see.
      node.op_name = "ReadVariableOp";
      node.attrs = {{"dtype", DType::string}};
      node.inputs = {{handle, 0}};
    }
    Effects assignments;
    for (SavedResource& resource : resources_) {
      const std::string* name =
          resource.is_variable() ? excerpt_.asset_in(resource.contents[0]) : nullptr;
      if (!name) continue;
      const Value path = graph_.constant(resource.contents[0]);
      assignments.push_back(graph_.effect("AssignVariableOp", {handle_of(resource), path}));
      resource.contents[0] = Tensor::scalar(*name);
    }
    if (!assignments.empty()) {
      (*meta_graph_.mutable_collection_def())[main_op_collection].mutable_node_list()->add_value(
          group_named("init", assignments).name());
    }
    std::set<std::string> needed;
    for (Node& node : GraphAccess::state(graph_).main.nodes) {
      const Tensor* value = node.outputs.empty() ? nullptr : constant_value({&node, 0});
      const std::string* name = value ? excerpt_.asset_in(*value) : nullptr;
      if (!name) continue;
      needed.insert(*name);
      set_attr(node.attrs, "value",
               Tensor::scalar((folder.target() / assets_folder / *name).string()));
      proto::AssetFileDef& asset = *meta_graph_.add_asset_file_def();
      asset.mutable_tensor_info()->set_name(node.name + ":0");
      asset.set_filename(*name);
    }
    for (const auto& [path, name] : excerpt_.assets) {
      // Tables are saved whole, so their files only go along for other readers, if they still
      // exist.
      if (std::error_code ignored; !needed.contains(name) && !fs::exists(path, ignored)) continue;
      const fs::path copy = folder.staging() / assets_folder / name;
      create_folder(copy.parent_path());
      replace_with_copy(copy, files_.for_reading(path));
    }
  }

  // Adds the ops that save and restore the resources, and gives what the checkpoint is to hold.
  std::vector<TensorToSave> add_saver() {
    const Graph::Guard scope = graph_.scope("save");
    NameTable taken;
    std::vector<TensorToSave> tensors;
    std::vector<std::string> keys;
    std::vector<DType> dtypes;
    for (const SavedResource& resource : resources_) {
      for (std::size_t i = 0; i < resource.contents.size(); ++i) {
        keys.push_back(taken.claim(resource.name + (resource.is_variable() ? ""
                                                    : i == 0               ? "-keys"
                                                                           : "-values")));
        tensors.push_back({keys.back(), resource.contents[i]});
        dtypes.push_back(resource.contents[i].dtype());
      }
    }
    const Value prefix = graph_.input("filename", DType::string, {});
    Values saved{prefix, graph_.constant(Tensor::of(keys)),
                 graph_.constant(Tensor(DType::string, {std::ssize(keys)}))};
    const Values restored = graph_.apply("RestoreV2", saved, {{"dtypes", dtypes}});

    Effects restorations;
    auto next = restored.begin();
    for (const SavedResource& resource : resources_) {
      const Value handle = handle_of(resource);
      if (resource.is_variable()) {
        restorations.push_back(graph_.effect("AssignVariableOp", {handle, *next}));
        saved.push_back(graph_.apply("ReadVariableOp", {handle}, {{"dtype", next->dtype()}})[0]);
        list_variable(resource, restorations.back(), saved.back());
      } else {
        restorations.push_back(graph_.effect("LookupTableImportV2", {handle, next[0], next[1]}));
        const Attrs attrs{{"Tkeys", next[0].dtype()}, {"Tvalues", next[1].dtype()}};
        std::ranges::copy(graph_.apply("LookupTableExportV2", {handle}, attrs),
                          std::back_inserter(saved));
      }
      next += std::ssize(resource.contents);
    }
    proto::SaverDef& saver = *meta_graph_.mutable_saver_def();
    saver.set_version(proto::SaverDef::V2);
    saver.set_filename_tensor_name(tensor_name(prefix));
    saver.set_restore_op_name(group_named("restore_all", restorations).name());
    const Graph::Guard after = graph_.after({graph_.effect("SaveV2", saved)});
    saver.set_save_tensor_name(tensor_name(graph_.apply("Identity", {prefix})[0]));
    for (const auto& [key, note] : notes_) tensors.push_back({key, note});
    return tensors;
  }

  void list_variable(const SavedResource& resource, const Effect& initializer, const Value& read) {
    if (resource.name != resource.handle->name)
      set_attr(resource.handle->attrs, variable_name_hint, resource.name);
    // TensorFlow moves a listed variable to a new resource, which functions would not find.
    if (resource.is_named_in_functions) return;
    proto::VariableDef variable;
    variable.set_variable_name(tensor_name(handle_of(resource)));
    variable.set_initializer_name(initializer.name());
    variable.set_snapshot_name(tensor_name(read));
    variable.set_is_resource(true);
    variable.set_trainable(resource.trainable);
    auto& collections = *meta_graph_.mutable_collection_def();
    collections["variables"].mutable_bytes_list()->add_value(variable.SerializeAsString());
    if (resource.trainable)
      collections["trainable_variables"].mutable_bytes_list()->add_value(
          variable.SerializeAsString());
  }

  // A loaded graph says what its assets are, and could name any file.
  const FileAccess files_;
  const Excerpt excerpt_;
  std::vector<SavedResource> resources_;
  NamedTensors notes_;
  Graph graph_;
  proto::SavedModel model_;
  proto::MetaGraphDef& meta_graph_;
};

}  // namespace

void Model::save(const fs::path& path) const {
  if (path.extension() == ".onnx") return OnnxOrigin::save(*this, path);
  if (path.extension() == ".pb" || path.extension() == ".pbtxt")
    return save_graph_file(*this, path);
  require(!signatures_.empty(), "a SavedModel needs a signature; give one to Model's constructor");
  require(!path.empty(), "a SavedModel needs the name of a folder");
  require_replaceable(path);
  SavedModelWriter writer(*this);
  FolderReplacement folder(path);
  writer.write(folder);
  folder.commit();
}

}  // namespace weft
