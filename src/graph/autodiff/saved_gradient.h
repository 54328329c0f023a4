#pragma once

// The gradients that a TensorFlow model brings along, in place of its ops' own.

#include "graph/build/backward.h"
#include "graph/op/op_def.h"

namespace weft {

// TensorFlow's name for the gradient that a node takes.
inline constexpr char gradient_name_hint[] = "_gradient_op_type";
// On the IdentityN of a `tf.custom_gradient`. The function takes a gradient for each of the node's
// first outputs, and then its other inputs. For each of those first inputs, the slots give the
// result that is its gradient, or -1.
inline constexpr char saved_gradient_hint[] = "_weft_saved_gradient";
inline constexpr char saved_gradient_slots_hint[] = "_weft_saved_gradient_slots";

// Null unless the node has a saved gradient that fits it.
const Dims* saved_gradient_slots(const Node& node);
Values apply_saved_gradient(const Backward& op);

// The op whose gradient rule the node takes: its own, unless the model names another. Null if that
// is not known.
const OpDef* gradient_owner(const Node& node);

// Whether its gradient is any other than its op's: custom, saved or named.
bool has_own_gradient(const Node& node);

}  // namespace weft
