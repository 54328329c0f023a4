#pragma once

// What the ops on tensor lists share: in their shape rules, host functions and gradients.

#include "ops/control/elements.h"
#include "ops/op_kit.h"

namespace weft {

// The shape that an `element_shape` input stands for, as far as it is known.
Shape element_shape_input(const Inference& op, int input);
// What is known of the elements of the list that input 0 is, also from an `element_shape` input.
Shape known_element_shape(const Inference& op, int shape_input);
// Makes output 0 a list of the node's "element_dtype".
Shapes list_of(Inference& op, const Shape& element_shape);
// Makes output 0 a list like input 0. Throws if that cannot hold an element of this shape.
Shapes same_list(Inference& op, const Shape& element_shape = Shape::unknown());

// The list that input 0 is. Throws unless it holds the node's "element_dtype", if there is one.
const ListValue& list_input(const HostCall& op);
// The same, and unless it has "num_elements", if that is given.
const ListValue& list_to_stack(const HostCall& op);
// An empty list of that dtype, whose element shape is an input.
ListValue new_list(const HostCall& op, int shape_input);
Tensor handle_of(ListValue list);

// These two are for an `element_shape` input.
Value row_shape_of(const Value& x);
Value element_shape_of_list(const Value& list);
// A list of zeros that takes no memory, as long as the node's input 0.
Value unset_list_like_input(const Backward& op);
// A gradient list cut to that length.
Value resized_like_input(const Backward& op, const Value& gradient);

}  // namespace weft
