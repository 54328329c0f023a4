#pragma once

// Finds the matrices of a graph, and how their values reach the nodes that use them.

#include <optional>
#include <string>
#include <vector>

#include "graph/build/builder.h"

namespace weft::lora {

// An input that is a variable's handle, or a matrix that has at most been read, cast or transposed.
struct WeightUse {
  // A variable's handle or a constant.
  Node* source;
  // The nodes after it, in their order.
  std::vector<const Node*> steps;
};

// Whether the node only passes a weight on, and so is among the `steps` of its users.
bool is_step(const Node& node);
std::optional<WeightUse> trace(Output input);

// `x`, past which `trace` does not look. What has been adapted reads its weights through this.
Value untraced(const Value& x);
bool is_untraced(const Node& node);

// The sources that `patterns` name, each once. It throws if a pattern names none.
std::vector<Node*> find_matrices(GraphState& graph, const std::vector<std::string>& patterns);

}  // namespace weft::lora
