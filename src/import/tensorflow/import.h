#pragma once

namespace weft {

struct GraphState;

namespace proto {
class GraphDef;
}

// How deeply functions may call one another.
inline constexpr int max_function_depth = 100;
// How many inputs and outputs the nodes of one file may have in all.
inline constexpr int max_imported_edges = 1 << 24;

// Adds the nodes of `definition` to `graph.main` under their own names, with the functions that
// they use, and records the variables, which have no initialiser. It consumes `definition`, so
// that constants are never held twice.
//
// It throws only if the nodes do not form a graph (a cycle, a missing input, a name that is
// taken), or it is over one of those limits. Anything else that is wrong with a node or with its
// functions becomes the node's `defect`.
void import_graph(proto::GraphDef&& definition, GraphState& graph);

}  // namespace weft
