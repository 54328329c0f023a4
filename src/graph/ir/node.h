#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "graph/ir/attr.h"
#include "weft/error.h"

namespace weft {

struct Function;
struct GraphState;
struct Node;
struct Op;

// What is known of the tensors on an edge.
struct TensorType {
  DType dtype = DType::unknown;
  Shape shape = Shape::unknown();
  // For the handle of a variable, a list or an optional, what it holds, if that is known.
  std::shared_ptr<const TensorType> content;
};

struct Output {
  Node* node = nullptr;
  int index = 0;

  const TensorType& type() const;
  // "node", or such as "node:1".
  std::string name() const;
  auto operator<=>(const Output&) const = default;

  template <class Hash>
  friend Hash AbslHashValue(Hash hash, const Output& output) {
    return Hash::combine(std::move(hash), output.node, output.index);
  }
};

struct Node {
  std::string name;
  std::string op_name;
  std::vector<Output> inputs;
  // Nodes that must run first.
  std::vector<Node*> control_inputs;
  // Once resolved, every attribute of the schema. Names that start with "_" are hints.
  Attrs attrs;
  // As the user wrote it: perhaps partial, perhaps empty.
  std::string device;
  Location where;

  // Null for an op that weft does not have.
  const Op* op = nullptr;
  std::vector<TensorType> outputs;
  // Why a loaded node cannot run. It is an error only for a step that needs the node.
  std::optional<Error> defect;

  Function* owner = nullptr;
  // Its position in `owner->nodes`.
  int id = 0;

  bool is(std::string_view op_type) const { return op_name == op_type; }
  const Attr& attr(std::string_view attr_name) const;
  template <class T>
  const T& attr(std::string_view attr_name) const {
    return attr_as<T>(attr(attr_name));
  }
};

// A graph without cycles: a whole Graph, the body of a branch, loop or call, or one step.
struct Function {
  Function() = default;
  Function(const Function&) = delete;
  Function& operator=(const Function&) = delete;

  // Appends a node, whose inputs must be here already.
  Node* add(Node node);

  std::string name;
  // Each node comes after those that it depends on, so no pass needs to sort or recurse.
  std::deque<Node> nodes;
  // "_Arg" nodes, each with one output.
  std::vector<Node*> parameters;
  std::vector<Output> results;
  // Nodes that run although no result needs them.
  std::vector<Node*> effects;
  // The graph that keeps it alive, if Values may refer to its nodes.
  GraphState* graph = nullptr;
};

inline const TensorType& Output::type() const { return node->outputs[index]; }

inline Output output_of(const Node& node, int index = 0) {
  return {const_cast<Node*>(&node), index};
}

// The tensor of a Const node's output, or null.
const Tensor* constant_value(Output output);

// The functions among a node's attributes.
std::vector<FunctionRef> functions_of(const Node& node);

// For each node of `function`, by id, whether one of `roots` depends on it or is it.
std::vector<bool> ancestors(const Function& function, std::span<Node* const> roots);

// Whether each device and task that uses it can have a copy of its own.
inline bool is_plain_constant(const Node& node) {
  return node.is("Const") && node.control_inputs.empty();
}

}  // namespace weft
