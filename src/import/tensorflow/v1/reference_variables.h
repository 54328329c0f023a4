#pragma once

namespace weft {

namespace proto {
class GraphDef;
}

// Rewrites TensorFlow 1's reference variables, and its tables and queues, as resources.
//
// A variable "v" becomes the handle "v/handle" and the read "v". An op "op" that gave a reference
// becomes "op/update" or "op/handle", and then the read "op", so that outside loops every name
// still stands for its tensor. A user of a reference that has to wait for something gets a read of
// its own. Nodes that make no sense are left for the importer to report.
void convert_reference_variables(proto::GraphDef& graph);

}  // namespace weft
