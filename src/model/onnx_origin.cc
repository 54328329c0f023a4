#include "model/onnx_origin.h"

#include "formats/files.h"
#include "graph/build/builder.h"
#include "import/onnx/import.h"
#include "runtime/session/session_state.h"

namespace weft {

Model OnnxOrigin::open(const std::filesystem::path& path, const ModelOptions& options) {
  require(options.tags.empty(), quote(path.native()), " is not a SavedModel, so it has no tags");
  const auto origin = std::make_shared<OnnxOrigin>(OnnxOrigin{onnx::read_onnx(path)});
  const Graph graph = options.graph ? *options.graph : Graph();
  const onnx::Imported imported =
      naming_file(path, [&] { return onnx::import_model(origin->file, options.trainable, graph); });
  origin->variables = imported.variables;

  Model model(Session(graph, options.session), {{default_signature, imported.signature}});
  for (const auto& [index, variable] : origin->variables) {
    Node* const handle = GraphAccess::node(variable.handle());
    Tensors contents;
    contents.push_back(std::move(origin->file.weights.extract(index).mapped()));
    store_behind(handles_of(model.session(), {&handle, 1})[0], std::move(contents));
  }
  model.onnx_ = origin;
  return model;
}

void OnnxOrigin::save(const Model& model, const std::filesystem::path& path) {
  if (!model.onnx_) {
    fail(Code::unimplemented, "cannot write ", quote(path.native()),
         ": only a whole model that was ",
         "opened from an ONNX file can be saved as one; save this as a SavedModel");
  }
  onnx::File file = model.onnx_->file;
  RunSpec reads;
  std::vector<int> changed;
  for (int index = 0; index < file.model.graph().initializers_size(); ++index) {
    const Value value = model.graph().value(file.model.graph().initializers(index).name());
    // An adapter may have been added to a constant.
    const Node& node = *GraphAccess::node(value);
    const bool is_as_loaded = node.is("Const") || node.is("PlaceholderWithDefault");
    if (is_as_loaded && !model.onnx_->variables.contains(index)) continue;
    changed.push_back(index);
    reads.fetches.push_back(value);
  }
  const Tensors values = reads.fetches.empty() ? Tensors() : model.session().run(reads);
  for (std::size_t i = 0; i < changed.size(); ++i) file.weights[changed[i]] = values[i];
  onnx::write_onnx(file, path);
}

}  // namespace weft
