#pragma once

// Signatures to and from the form that they have in a MetaGraph.

#include "proto/weft/saved_model.pb.h"
#include "weft/graph.h"
#include "weft/signature.h"

namespace weft {

// A sparse or ragged tensor becomes several, with the keys that TensorFlow gives them.
Signatures read_signatures(const proto::MetaGraphDef& meta_graph, const Graph& graph);
void write_signatures(const Signatures& signatures, proto::MetaGraphDef& meta_graph);

// "node:0", as a MetaGraph spells a tensor.
std::string tensor_name(const Value& value);
// "node" for "node:0" or "^node".
std::string node_name(std::string_view tensor);

}  // namespace weft
