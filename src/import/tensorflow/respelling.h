#pragma once

// The few nodes that TensorFlow spells differently from weft.

#include "graph/ir/node.h"

namespace weft {
namespace proto {
class FunctionDef;
class GraphDef;
}  // namespace proto

// A node that names a resource has no inputs here, so a dense table's two keys become attributes.
void respell_imported(Node& node);

// Undoes that, and gives the quantising ops the dtypes that only TensorFlow has.
void respell_exported(proto::GraphDef& graph);
void respell_exported(proto::FunctionDef& function);

}  // namespace weft
