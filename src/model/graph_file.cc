#include "model/graph_file.h"

#include <absl/container/flat_hash_map.h>

#include "core/dtypes.h"
#include "formats/files.h"
#include "formats/proto_file.h"
#include "formats/tensor_proto.h"
#include "graph/build/successors.h"
#include "graph/op/registry.h"
#include "import/tensorflow/export.h"
#include "model/hints.h"
#include "model/saved_resources.h"
#include "runtime/environment/environment.h"
#include "runtime/session/session_access.h"
#include "runtime/session/session_state.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

// On the node that names a variable, the first; on one that names a table, both.
constexpr const char* content_hints[] = {"_weft_contents_0", "_weft_contents_1"};
// On a node that holds an asset's path: where the asset is, from the file's own folder.
constexpr char beside_hint[] = "_weft_asset_beside";

const char* path_attr_of(const proto::NodeDef& node) {
  return node.op() == "Const" ? "value" : content_hints[0];
}

}  // namespace

void save_graph_file(const Model& model, const fs::path& path) {
  const Excerpt excerpt = model.signatures().empty()
                              ? Excerpt{model.graph(), {}, assets_in(model.graph())}
                              : excerpt_of(model);
  const std::vector<SavedResource> resources = held_resources(excerpt.graph, model.session());
  Function& main = GraphAccess::state(excerpt.graph).main;
  proto::GraphDef definition;
  export_graph(main, definition);
  // Nodes that have been succeeded are not there.
  absl::flat_hash_map<std::string, proto::NodeDef*> written;
  for (proto::NodeDef& node : *definition.mutable_node()) written[node.name()] = &node;
  if (path.has_parent_path()) create_folder(path.parent_path());

  const auto carry_asset = [&](const Tensor& value, proto::NodeDef& node) {
    const std::string* name = excerpt.asset_in(value);
    if (!name) return;
    const fs::path beside = (path.filename() += ".assets") / *name,
                   copy = fs::absolute(path).parent_path() / beside;
    const fs::path asset =
        environment_of(model.session()).files.for_reading(value.item<std::string>());
    create_folder(copy.parent_path());
    replace_with_copy(copy, asset);
    auto& attrs = *node.mutable_attr();
    attrs[beside_hint].set_s(beside);
    attrs[path_attr_of(node)].Clear();
    to_proto(Tensor::scalar(copy.string()), *attrs[path_attr_of(node)].mutable_tensor());
  };
  for (const SavedResource& resource : resources) {
    if (is_succeeded(*resource.handle)) continue;
    proto::NodeDef& node = *written.at(resource.handle->name);
    for (std::size_t i = 0;
         i < resource.contents.size() && !is_handle(resource.contents[i].dtype()); ++i)
      to_proto(resource.contents[i], *(*node.mutable_attr())[content_hints[i]].mutable_tensor());
    if (resource.contents.size() == 1) carry_asset(resource.contents[0], node);
  }
  for (Node& node : main.nodes) {
    if (const Tensor* value =
            node.outputs.empty() || is_succeeded(node) ? nullptr : constant_value({&node, 0}))
      carry_asset(*value, *written.at(node.name));
  }
  write_proto(path, definition);
}

void bind_assets_beside(proto::GraphDef& graph, const fs::path& folder) {
  for (proto::NodeDef& node : *graph.mutable_node()) {
    auto& attrs = *node.mutable_attr();
    if (!attrs.contains(beside_hint)) continue;
    const fs::path beside = attrs[beside_hint].s();
    if (!is_asset_name(beside))
      fail(Code::permission_denied, "the asset ", quote(beside.native()),
           " is outside the model's folder");
    attrs.erase(beside_hint);
    attrs[asset_hint].set_s(beside.lexically_relative(*beside.begin()));
    attrs[path_attr_of(node)].Clear();
    to_proto(Tensor::scalar((folder / beside).string()),
             *attrs[path_attr_of(node)].mutable_tensor());
  }
}

void restore_hinted_state(const Session& session) {
  for (Node& node : GraphAccess::state(session.graph()).main.nodes) {
    if (node.defect || node.op->def.purity != Purity::names_resource) continue;
    Tensors contents;
    for (const char* name : content_hints) {
      const Attr* hint = find_attr(node.attrs, name);
      if (hint && kind_of(*hint) == AttrKind::tensor) contents.push_back(attr_as<Tensor>(*hint));
      erase_attr(node, name);
    }
    if (contents.empty()) continue;
    if (node.is("VarHandleOp"))
      require_fit(node, node.name, {contents[0].dtype(), contents[0].shape()});
    if (hint_of(node, asset_hint)) set_attr(node.attrs, asset_path_hint, contents[0]);
    Node* const handle = &node;
    store_behind(handles_of(session, {&handle, 1})[0], std::move(contents));
  }
}

}  // namespace weft
