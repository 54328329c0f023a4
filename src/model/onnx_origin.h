#pragma once

#include "import/onnx/file.h"
#include "weft/model.h"

namespace weft {

// The ONNX file that a model was opened from, kept so that it can be saved again.
struct OnnxOrigin {
  static Model open(const std::filesystem::path& path, const ModelOptions& options);
  static void save(const Model& model, const std::filesystem::path& path);

  // Its weights are the graph's own constants, and those that became variables are not there.
  onnx::File file;
  std::map<int, Variable> variables;
};

}  // namespace weft
