#pragma once

#include <span>

namespace weft {

struct Function;
struct Node;

namespace proto {
class GraphDef;
}

// Fills an empty `out` with the nodes of `main`, under their own names, and with the functions
// that they use, in the form that TensorFlow imports.
void export_graph(const Function& main, proto::GraphDef& out);
// The same for only `roots` and the nodes that they depend on.
void export_graph(const Function& main, std::span<Node* const> roots, proto::GraphDef& out);

}  // namespace weft
