#pragma once

#include "graph/ir/node.h"

namespace weft {

// The most inputs or outputs that one node may have.
inline constexpr std::int64_t max_node_arity = 1 << 20;
// The defect of a node whose op is unknown.
inline constexpr char no_such_op[] = "weft has no such op";

// Fits a node with an op and inputs to its schema: fills in the attributes that its inputs imply
// or that have defaults, checks them all and the inputs' dtypes, and gives it outputs of unknown
// shape. Attributes that the schema does not have are left alone. Errors do not name the node.
void resolve_signature(Node& node);

// Runs the shape rule of a resolved node on what is known of its inputs.
void infer_static_shapes(Node& node);

// Both of those for a node from a file, where nothing is an error until a step needs it. What
// `resolve_signature` refuses becomes the node's `defect`, and shapes that do not fit are left
// unknown, to be checked again on the real ones. A node with no op gets its defect too.
// The caller must give a node with a defect as many outputs as other nodes use.
void resolve_leniently(Node& node);

}  // namespace weft
