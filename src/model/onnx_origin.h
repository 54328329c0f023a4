#pragma once

#include "import/onnx/file.h"
#include "model/quantization/narrowing.h"

namespace weft {

// The ONNX file that a model was opened from, kept so that it can be saved again.
struct OnnxOrigin {
  static Model open(const std::filesystem::path& path, const ModelOptions& options);
  static void save(const Model& model, const std::filesystem::path& path);
  // As ModelOptions::weights does, to a model of any origin that nothing else uses yet.
  static quantization::Narrowed narrow(Model& model, WeightFormat format,
                                       const std::vector<NamedTensors>& calibration);

  // Its weights are the graph's own constants, and those that became variables are not there.
  onnx::File file;
  std::map<int, Variable> variables;
  // By their names in the file, which no longer has their floats.
  std::map<std::string, quantization::Weight> narrow_weights;
};

}  // namespace weft
