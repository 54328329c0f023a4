#pragma once

#include "import/onnx/file.h"
#include "weft/graph.h"
#include "weft/signature.h"

namespace weft::onnx {

// The newest version of ONNX's own domain that the converters know.
inline constexpr int newest_opset = 29;

struct Imported {
  Signature signature;
  // By their positions among the initialisers. They have no values yet.
  std::map<int, Variable> variables;
};

// Adds the file's graph, in which Graph::value then finds each tensor by its name in the file.
// `trainable` is as in ModelOptions. The other weights become the constants that the graph holds.
//
// It throws only if the nodes do not form a graph, or it is over a limit. A node that cannot be
// converted gets a `defect`.
Imported import_model(File& file, const std::vector<std::string>& trainable, const Graph& graph);

// Whether it stands for a node of the file that could not be converted. Its defect says why.
bool is_unconverted(const Node& node);

}  // namespace weft::onnx
