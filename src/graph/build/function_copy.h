#pragma once

// Copies nodes from one function to another as they are, defects and control inputs included.

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "graph/build/builder.h"

namespace weft {

// Adds to what is known of the node's outputs all that its inputs now tell.
void refine_outputs(Node& node);

// The function that new nodes go to.
Function& current_function(GraphState& graph);
// `value` as that function sees it.
Output local_output(GraphState& graph, const Value& value);

struct InlinedFunction {
  Values results;
  std::vector<Node*> effects;
};

// Adds the nodes of `function` under the guards in force, with what `arguments` tell of their
// shapes. Only the arguments that it uses are captured.
InlinedFunction inline_function(const Graph& graph, const Function& function,
                                const Values& arguments);

// The part of one function that computes `results` and `effects` from `parameters`, which may be
// any of its values.
std::shared_ptr<Function> extract_function(std::string name, const Values& parameters,
                                           const Values& results, std::span<Node* const> effects);

// Appends a parameter to a function that no builder is working on.
Node* append_parameter(Function& function, const TensorType& type, const Registry& registry);

// Renames the nodes whose name an earlier node has.
void make_names_unique(Function& function);

}  // namespace weft
