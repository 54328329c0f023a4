#pragma once

#include <filesystem>

#include "weft/graph.h"

#pragma GCC visibility push(default)
namespace weft {

// Reads a TensorFlow GraphDef, binary or text, and returns `into` with its nodes added. Pass a
// graph of your own if the file uses ops that you have defined on it.
// An op or a dtype that weft does not have is an error only for a step that needs it.
Graph read_graph(const std::filesystem::path& path, Graph into = Graph());

// Writes a GraphDef that TensorFlow can run: as text if the name ends in ".pbtxt", otherwise
// binary. It holds no variable's value. The file is replaced atomically.
void write_graph(const Graph& graph, const std::filesystem::path& path);

}  // namespace weft
#pragma GCC visibility pop
