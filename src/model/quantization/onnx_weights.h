#pragma once

// Narrow weights in ONNX files, in ops that ONNX Runtime has.

#include "import/onnx/file.h"
#include "model/quantization/narrowing.h"

namespace weft::quantization {

// Puts each narrow weight in place of the initialiser or the Constant of its name.
void write_narrow_weights(const std::map<std::string, Weight>& weights, onnx::File& file);

// Those that were written so, in the graph that the file was imported into.
Marks marks_of(const onnx::File& file, const Graph& graph);

}  // namespace weft::quantization
