#pragma once

#include <string>

#include "graph/build/backward.h"

namespace weft {

// What the gradients of one reverse pass share, inside functions too.
struct GradientPass {
  // Tells it from every other pass over the graph, also from those made before the graph was saved.
  std::string id;
  // Whether the gradient is being built in a function that the node itself is outside of, where it
  // may run many times for one run of the node.
  bool may_repeat = false;
  // Whether attention is differentiated op by op, as it is to spell out its own gradient.
  bool spells_attention = false;
};

const GradientPass& pass_of(const Backward& op);

// Adds, to the function being built, the gradients with respect to `xs` that follow from `ys`
// having the gradients `seeds`. A result is empty where nothing flows. `outer` is the pass that
// this one is a part of.
Values differentiate(const Values& ys, const Values& seeds, const Values& xs,
                     const GradientPass* outer = nullptr);

// The type of the gradient of a value of this type.
TensorType gradient_type(const TensorType& primal);

}  // namespace weft
